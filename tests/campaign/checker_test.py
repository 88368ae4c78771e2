"""The checker's verdicts on written histories. Times are whole numbers, and there is one batch."""

import unittest

from checker import Checker
from history import Call, Change

KEYS = 0b11111111


def add(start, end, name="a", **told):
    return Call("add", name, 1, start, end, **({"stored": KEYS, "new": KEYS} | told))


def absent(start, end, name="a", keys=1):
    return Call("check", name, 1, start, end, absent=keys, maybe=KEYS & ~keys)


def missing(start, end, name="a"):
    return Call("check", name, 1, start, end, missing=True)


class CheckerTest(unittest.TestCase):
    def expect(self, kinds, *events, windows=None):
        verdict = Checker([it for it in events if isinstance(it, Call)],
                          [it for it in events if isinstance(it, Change)], windows or {}).check()
        self.assertEqual([text.split(":")[0] for text in verdict.violations], kinds)
        return verdict

    def test_one_absent_key_after_its_acknowledgement_is_a_false_negative(self):
        self.expect(["false negative"], add(1, 2), absent(3, 4))
        self.expect(["false negative"], add(1, 2), missing(3, 4))

    def test_a_key_may_be_absent_until_it_is_acknowledged(self):
        self.expect([], add(1, 3), absent(2, 4))
        self.expect([], add(1, 2, stored=KEYS - 1, new=KEYS - 1), absent(3, 4))

    def test_only_a_clear_that_may_fall_between_them_is_an_excuse(self):
        self.expect([], add(3, 4), Change("clear", "a", 5, 8), absent(6, 7))
        self.expect([], Change("clear", "a", 1, 4), add(3, 5), absent(6, 7))
        self.expect(["false negative"], Change("clear", "a", 1, 2), add(3, 4), absent(5, 6),
                    Change("clear", "a", 7, 8), Change("clear", "b", 1, 8))

    def test_a_change_that_failed_may_happen_at_any_later_time(self):
        self.expect([], Change("clear", "a", 1), add(3, 4), absent(5, 6))

    def test_a_filter_that_is_cleared_or_replaced_is_never_missing(self):
        self.expect(["false negative"], add(1, 2), Change("clear", "a", 3, 6), missing(4, 5))
        self.expect(["false negative"], add(1, 2), Change("rename", "b", 3, 6, "a"), missing(4, 5))
        self.expect([], add(1, 2), Change("drop", "a", 3, 6), missing(4, 5))

    def test_keys_follow_renamings(self):
        there, back = Change("rename", "a", 3, 6, "b"), Change("rename", "b", 9, 10, "a")
        self.expect(["false negative"], add(4, 5), there, absent(7, 8, "b"))
        self.expect(["false negative"], add(1, 2), there, back, absent(11, 12))
        self.expect([], add(1, 2), there, absent(7, 8), absent(4, 5, "b"))
        self.expect([], add(0, 1), Change("clear", "a", 1, 2), there, absent(7, 8, "b"))

    def test_a_copy_has_the_keys_from_before_it_and_so_has_its_source(self):
        copy = Change("copy", "a", 3, 6, "b")
        self.expect(["false negative"] * 2, add(1, 2), copy, absent(4, 5), absent(7, 8, "b"))
        self.expect([], add(1, 4), copy, absent(7, 8, "b"))

    def test_a_key_is_kept_for_its_window(self):
        self.expect(["false negative"], add(1, 2), absent(9, 10), windows={"a": 10})
        self.expect([], add(1, 2), absent(10, 12), windows={"a": 10})

    def test_a_key_has_one_winner(self):
        self.expect(["two winners"], add(1, 3, new=0b011), add(2, 4, new=0b110))
        verdict = self.expect([], add(1, 3, new=0b001), add(2, 4, new=0b110))
        self.assertEqual((verdict.acknowledged_keys, verdict.contested_keys), (8, 8))
        self.expect([], add(1, 2), Change("clear", "a", 3, 4), add(5, 6))

    def test_a_stored_key_is_not_new_later(self):
        self.expect(["false negative"], add(1, 2, new=0), add(3, 4))

    def test_only_another_add_makes_a_batch_seen(self):
        self.expect(["seen by its own attempt"], add(1, 2, new=0, seen=KEYS))
        self.expect([], add(0, 1, stored=0, new=0), add(1, 2, new=0, seen=KEYS))


if __name__ == "__main__":
    unittest.main()
