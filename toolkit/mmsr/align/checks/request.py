"""Settings that a recording cannot meet, refused before any work."""

from mmsr.align.settings import AlignSettings
from mmsr.errors import InputError
from mmsr.session import Session

MAX_GUIDE_PIXELS = 25_000_000
_APART_S = 1.0


def check_request(session: Session, settings: AlignSettings, tracked: bool) -> None:
    """Raise `InputError` for guides too large, streams that share no time, no mesh to make, or a
    thermal unit that cannot be true."""
    session.check_temperature()
    width, height = session.rig.cameras["thermal"].size
    if width * height * settings.guide_scale**2 > MAX_GUIDE_PIXELS:
        raise InputError(
            f"{session.folder}: --guide-scale {settings.guide_scale} makes guides of over "
            f"{MAX_GUIDE_PIXELS // 10**6} megapixels. Choose a smaller one."
        )
    thermal_s = session.streams["thermal"].times_s
    for name in ("visible", "depth") if tracked else ("visible",) * (not session.stills):
        times_s = session.streams[name].times_s + session.offset_s(name, "thermal")
        if max(times_s[0] - thermal_s[-1], thermal_s[0] - times_s[-1]) > _APART_S:
            raise InputError(
                f"{session.folder}: the thermal and {name} frames share no time; their starts are "
                f"{abs(times_s[0] - thermal_s[0]):.3f} s apart. Name them by one clock, or set "
                f"time_offset_s in {session.rig_file}."
            )
    if settings.mesh and not tracked:
        raise InputError(
            f"{session.folder}: --mesh needs a moving recording with depth, aligned in 3-D. "
            "Leave it out."
        )
