from functools import partial

import pytest

from tests.conversations.customer import Customer
from tests.understanding.messages import local_reader


@pytest.fixture
def customer():
    return partial(Customer, local_reader())
