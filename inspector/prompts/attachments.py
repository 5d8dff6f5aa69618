"""Recognises an image, a document or a recording in any dialect's spelling."""

from typing import NamedTuple

from inspector.logs.exchange import Json
from inspector.logs.values import first_of, string

_KINDS = {
    "image": "image",
    "image_url": "image",
    "input_image": "image",
    "computer_screenshot": "image",
    "document": "document",
    "file": "document",
    "input_file": "document",
    "input_audio": "audio",
    "video": "video",
    "video_url": "video",
}
_BY_MIME_TYPE = ("inlineData", "inline_data", "fileData", "file_data")
_ENCODED = ("data", "bytes", "file_data")
_REFERENCES = ("url", "image_url", "file_url", "file_id", "fileUri", "file_uri", "s3Location")


class Attachment(NamedTuple):
    kind: str
    encoded: str
    reference: str
    low_detail: bool


def attachment(item: Json) -> Attachment | None:
    word = item.get("type") or next((key for key in item if key in _KINDS or key in _BY_MIME_TYPE), None)
    if word not in _KINDS and word not in _BY_MIME_TYPE:
        return None
    fields = item | item[word] if isinstance(item.get(word), dict) else item
    if isinstance(source := fields.get("source"), dict):
        if source.get("type") in ("text", "content") or "text" in source:
            return None  # a document given as text is compared as text
        fields = fields | source
    kind = _KINDS.get(word) or string(first_of(fields, ("mimeType", "mime_type"))).partition("/")[0]
    encoded = next((fields[key] for key in _ENCODED if isinstance(fields.get(key), str)), "")
    reference = string(first_of(fields, _REFERENCES))
    if (encoded or reference).startswith("data:"):
        encoded, reference = (encoded or reference).partition(",")[2], ""
    kind = kind if kind in ("image", "audio", "video") else "document"
    return Attachment(kind, encoded, reference, fields.get("detail") == "low")
