"""What an image or a PDF weighs in the context, by the figures in Anthropic's documentation."""

import base64
import io
lazy import logging

lazy import imagesize  # most sessions have no image
lazy import pypdf

from wrapclaude.model.entries import Media

_PIXELS_A_TOKEN = 750
_LONGEST_SIDE, _MOST_IMAGE_TOKENS = 2576, 4784  # the API scales a larger image down. Older models go further.
_PAGE_TOKENS = 2300  # for its text and its picture
_USUAL_TOKENS = 1500  # for what cannot be read


def read(media_type: str, data: str) -> Media:
    try:
        file = io.BytesIO(base64.b64decode(data))
        tokens = _pages(file) * _PAGE_TOKENS if media_type == "application/pdf" else _image_tokens(file)
    except Exception:  # a damaged PDF can raise nearly anything
        tokens = 0
    return Media(media_type, data, tokens or _USUAL_TOKENS)


def _image_tokens(file: io.BytesIO) -> int:
    width, height = imagesize.get(file)
    if min(width, height) <= 0:
        return 0
    scale = min(1, _LONGEST_SIDE / max(width, height))
    return max(1, min(_MOST_IMAGE_TOKENS, round(width * height * scale**2 / _PIXELS_A_TOKEN)))


def _pages(file: io.BytesIO) -> int:
    logging.getLogger("pypdf").setLevel(logging.CRITICAL)  # its warnings would be printed over claude's screen
    return len(pypdf.PdfReader(file).pages)
