import pytest

from refundry.contracts.cards import mask_card_numbers
from refundry.intake.domain.photos import is_photo
from refundry.ports.helpdesk_records import Attachment
from refundry.sandbox.simulators.zendesk.brand import PHOTO


@pytest.mark.parametrize(
    ("text", "left"),
    [
        ("Card 4242 4242 4242 4242, thanks", "Card XXXX XXXX XXXX XXXX, thanks"),
        ("4242-4242-4242-4242 123", "XXXX-XXXX-XXXX-XXXX 123"),
        ("3782 822463 10005", "XXXX XXXXXX XXXXX"),
        ("４２４２４２４２\u200b４２４２４２４２", "XXXXXXXX\u200bXXXXXXXX"),
        ("Parcel 4242424242424241, call 5035550100", "Parcel 4242424242424241, call 5035550100"),
    ],
)
def test_card_numbers_are_masked(text, left):
    assert mask_card_numbers(text) == left


def test_an_order_number_that_passes_the_card_check_is_spared_unless_it_is_shaped_like_a_card():
    assert (
        mask_card_numbers("2222222222224, 4242424242424242", str.isdigit)
        == "2222222222224, " + "X" * 16
    )
    assert mask_card_numbers("2222222222224") == "X" * 13


@pytest.mark.parametrize(
    ("changes", "counts"),
    [
        ({}, True),
        ({"inline": True}, True),
        ({"width": None, "height": None}, True),
        ({"inline": True, "size": 9000, "width": "600", "height": "400"}, False),
        ({"width": "180", "height": "180"}, False),
        ({"width": "1600", "height": "330"}, False),
        ({"file_name": "Company-Logo.png"}, False),
        ({"content_type": "application/pdf"}, False),
        ({"content_type": "image/gif"}, False),
        ({"malware_scan_result": "malware_found"}, False),
    ],
)
def test_a_logo_or_a_document_is_no_photo(changes, counts):
    assert is_photo(Attachment(**PHOTO | changes)) is counts
