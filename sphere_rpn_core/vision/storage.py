"""What reads the picture travels in the weights file, as the network's attachment."""

from ..errors import InputError
from ..model.network import Attachment
from .head import PictureHead

_HEAD = "head."


def attachment_of(head: PictureHead) -> Attachment:
    tensors = {_HEAD + name: value.half() for name, value in head.state_dict().items()}
    return Attachment({"head_classes": list(head.classes)}, tensors)


def head_of(attachment: Attachment) -> PictureHead:
    try:
        head = PictureHead(tuple(attachment.description["head_classes"]))
        head.load_state_dict({name: attachment.tensors[_HEAD + name] for name in head.state_dict()})
    except (LookupError, RuntimeError, TypeError) as error:
        raise InputError("the weights file is damaged: its picture head is incomplete") from error
    return head.eval().requires_grad_(False)
