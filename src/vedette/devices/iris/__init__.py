"""A guard for an iris reader: the iris, a pupil that answers light, and a Micro QR token."""

from vedette.model.errors import needs_extra

with needs_extra("iris"):
    from vedette.devices.iris.codes import IrisCode, encode
    from vedette.devices.iris.eye import Eye, find_eye
    from vedette.devices.iris.guard import IrisGuard
    from vedette.devices.iris.images import read_image
    from vedette.devices.iris.matching import compare, distances

__all__ = ["Eye", "IrisCode", "IrisGuard", "compare", "distances", "encode", "find_eye", "read_image"]
