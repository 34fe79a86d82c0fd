"""Tells photos from logos by type and size. Nothing looks at what they show."""

import re

from refundry.ports.helpdesk_records import Attachment

_CAMERA_TYPES = ("image/jpeg", "image/jpg", "image/png", "image/heic", "image/heif", "image/webp")
_DECORATION = re.compile(r"logo|signature|banner|icon|footer|avatar", re.IGNORECASE)
_SHORTEST_SIDE = 320
_WIDEST_SHAPE = 3
# For when Zendesk gives no dimensions. Signatures are embedded; so are some phones' photos.
_SMALLEST_BYTES = {False: 20_000, True: 100_000}


def is_photo(file: Attachment) -> bool:
    if file.content_type.lower() not in _CAMERA_TYPES or _DECORATION.search(file.file_name):
        return False
    if file.deleted or file.malware_scan_result == "malware_found":
        return False
    sides = sorted(int(side) for side in map(str, (file.width, file.height)) if side.isdecimal())
    if len(sides) == 2 and (sides[0] < _SHORTEST_SIDE or sides[1] > sides[0] * _WIDEST_SHAPE):
        return False
    return (len(sides) == 2 and not file.inline) or file.size >= _SMALLEST_BYTES[file.inline]
