from refundry.runtime.config.articles import Passage
from refundry.understanding.domain.passage_index import PassageIndex

LIBRARY = PassageIndex(
    {
        "ship": Passage("Shipping abroad", "We ship to Canada and Mexico. It takes ten days."),
        "wash": Passage("Washing wool socks", "Wash cold, by hand, and dry flat."),
        "gift": Passage("Gift wrapping", "Tick the box at checkout. It is free."),
    }
)


def test_the_passage_that_fits_is_found():
    assert LIBRARY.passage_for("Hi,\nDo you ship to Canada?\nThanks\nAna") == "ship"
    assert LIBRARY.passage_for("how should I wash my socks") == "wash"


def test_a_question_that_no_passage_covers_gets_none():
    assert LIBRARY.passage_for("My socks gave me a rash and I want compensation") is None
    assert LIBRARY.passage_for("Hello") is None
