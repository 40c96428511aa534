"""Makes the frames of progressive sessions."""

from placeprint.progressive.sending import Sender
from placeprint.vision.model import USUAL_MODEL


def all_frames(source, method="default", order="response", wanted="keypoints", model=USUAL_MODEL.name):
    """The bytes of every level, as if the server never had enough."""
    sender = Sender(source, method, model if method == "default" else None, order)
    frames = [sender.next_frame()]
    while not frames[-1].last:
        frames.append(sender.next_frame(wanted))
    return [frame.encode() for frame in frames]
