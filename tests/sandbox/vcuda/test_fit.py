from gpustack.sandbox.vcuda.fit import Amount, Cards, record
from tests.sandbox.vcuda.vcuda_by_hand import pod


def test_a_fraction_goes_to_the_fullest_card_that_fits():
    cards = Cards(2, 116)
    assert cards.place(pod((60, 10), (60, 10))) == {0: [0], 1: [1]}
    assert cards.place(pod((10, 40))) == {0: [0]}
    assert cards.place(pod((10, 10))) == {0: [1]}
    assert cards.free == Amount(60, 46)
    assert cards.place(pod((40, 1))) is None


def test_whole_cards_must_be_untouched_and_take_all_their_memory():
    first = pod((1, 1)) | record({0: [1]}, "node", assigned=True)
    cards = Cards(3, 174, [first])
    assert cards.place(pod((300, 0))) is None
    assert cards.place(pod((200, 1))) == {0: [0, 2]}
    assert cards.free == Amount(99, 57)


def test_a_fraction_without_memory_is_overlooked():
    assert Cards(1, 58).place(pod((20, 0))) == {}
