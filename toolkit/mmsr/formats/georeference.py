"""Where a raster lies on the ground."""

from dataclasses import dataclass, replace
from typing import Any


@dataclass(frozen=True)
class Georeference:
    """In rasterio's types.

    Attributes:
        transform: an `Affine` to the map, from (column, row) counted from the outer corner.
        gcps: ground control points, in place of a transform.
        rpcs: rational polynomial coefficients, which count from the first pixel's centre.
    """

    crs: Any = None
    transform: Any = None
    gcps: tuple[Any, ...] = ()
    rpcs: Any = None

    @classmethod
    def of(cls, dataset: Any) -> "Georeference | None":
        """That of an open rasterio dataset, if it has any."""
        gcps, gcp_crs = dataset.gcps
        transform = None if dataset.transform.is_identity else dataset.transform
        found = cls(dataset.crs or gcp_crs, transform, tuple(gcps), dataset.rpcs)
        return found if found.crs or transform or gcps or found.rpcs else None

    def enlarged(self, scale: int) -> "Georeference":
        """That of a raster of the same ground, with `scale` times the rows and columns."""
        from rasterio import Affine
        from rasterio.control import GroundControlPoint
        from rasterio.rpc import RPC

        transform = rpcs = None
        if self.transform:
            a, b, x, d, e, y = self.transform[:6]
            transform = Affine(a / scale, b / scale, x, d / scale, e / scale, y)
        if self.rpcs:
            terms = self.rpcs.to_dict()
            for axis in ("line", "samp"):
                terms[f"{axis}_off"] = (terms[f"{axis}_off"] + 0.5) * scale - 0.5
                terms[f"{axis}_scale"] *= scale
            rpcs = RPC(**terms)
        gcps = [GroundControlPoint(p.row * scale, p.col * scale, p.x, p.y, p.z) for p in self.gcps]
        return replace(self, transform=transform, gcps=tuple(gcps), rpcs=rpcs)

    def profile(self) -> dict[str, Any]:
        """As arguments of `rasterio.open`."""
        from rasterio.crs import CRS

        given = {"transform": self.transform, "gcps": list(self.gcps), "rpcs": self.rpcs}
        return {"crs": self.crs or CRS(), **{key: value for key, value in given.items() if value}}
