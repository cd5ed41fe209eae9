"""Made-up vulnerability records in each published shape."""


def cve5(name="CVE-2030-1000", text="A flaw.", affected=(), adp=(), **cna):
    cna = {"descriptions": [{"lang": "en", "value": text}], "affected": list(affected), **cna}
    return {"cveMetadata": {"cveId": name, "state": "PUBLISHED"}, "containers": {"cna": cna, "adp": list(adp)}}


def nvd(name="CVE-2030-1000", text="A flaw.", cpe=None, bounds=None, score=None, **fields):
    cve = {"id": name, "published": "2030-01-02T03:04:05.000", "descriptions": [{"lang": "en", "value": text}]}
    if cpe:
        match = {"vulnerable": True, "criteria": f"cpe:2.3:a:{cpe}:*:*:*:*:*:*:*", **(bounds or {})}
        cve["configurations"] = [{"nodes": [{"cpeMatch": [match]}]}]
    if score:
        cve["metrics"] = {"cvssMetricV31": [{"cvssData": {"baseScore": score, "vectorString": "CVSS:3.1/AV:N"}}]}
    return {"cve": cve | fields}


def page(*items, total=None):
    return {"totalResults": len(items) if total is None else total, "vulnerabilities": list(items)}
