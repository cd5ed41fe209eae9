"""Guards for two devices, an iris reader and an insulin pump. What they refuse is written as alerts."""
