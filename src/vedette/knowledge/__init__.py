"""What a finding is, why it matters, and what to do: ATT&CK, CAPEC, CWE and CVE."""
