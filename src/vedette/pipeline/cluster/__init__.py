"""The hunt on Dask: workers read and summarise, and the machine that asked detects and correlates."""

from vedette.pipeline.cluster.run import hunt_on

__all__ = ["hunt_on"]
