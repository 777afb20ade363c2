"""Reading and writing recordings."""

from mmsr.session.reader import Session, Stream, open_session

__all__ = ["Session", "Stream", "open_session"]
