import copy
import unittest
from collections.abc import Iterable

from gradescope_utils.autograder_utils.decorators import weight
from homework import ORIGIN, Colour, Inventory, SmallStack, Stack, Vector, by_sign, longest


class TestStack(unittest.TestCase):
    def setUp(self):
        self.stack = Stack([1, 2])

    @weight(2)
    def test_push_and_pop(self):
        self.assertIs(self.stack.push(3), self.stack)
        self.assertEqual(self.stack.pop(), 3)

    def test_empty(self):
        with self.assertRaisesRegex(IndexError, "empty"):
            Stack().pop()
        self.assertFalse(Stack())

    def test_attributes(self):
        self.assertEqual(self.stack.top, 2)
        self.stack.items = [7]
        self.assertEqual(self.stack.top, 7)
        self.assertEqual(vars(self.stack), {"items": [7]})
        self.assertFalse(hasattr(self.stack, "bottom"))

    def test_class_attribute(self):
        Stack.made = 0
        Stack.of(1)
        self.assertEqual(Stack.made, 1)

    def test_types(self):
        self.assertIs(type(self.stack), Stack)
        self.assertIsInstance(SmallStack(), Stack)
        self.assertNotIsInstance(self.stack, SmallStack)
        self.assertTrue(issubclass(SmallStack, Stack))
        self.assertIsInstance(self.stack, Iterable)
        self.assertNotIsInstance(ORIGIN, Iterable)

    def test_length(self):
        self.assertEqual(len(self.stack), 2)

    def test_iteration(self):
        self.assertEqual(list(self.stack), [2, 1])

    def test_membership_and_slices(self):
        self.assertIn(1, self.stack)
        self.assertNotIn(5, self.stack)
        self.assertEqual(self.stack[:1], [1])

    def test_context(self):
        with self.stack as entered:
            entered.push(4)
            raise KeyError("swallowed")
        self.assertEqual(len(self.stack), 0)

    def test_copy(self):
        other = copy.deepcopy(self.stack)
        other.push(3)
        self.assertEqual(len(self.stack), 2)

    def test_each(self):
        for items in ([1], [1, 2, 3]):
            with self.subTest(items=items):
                self.assertEqual(Stack(items).top, items[-1])


class TestVector(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.a, cls.b = Vector(3, 4), Vector(x=-1, y=0)

    def test_equality(self):
        self.assertEqual(self.a, Vector(3, 4))
        self.assertNotEqual(self.a, self.b)
        self.assertNotEqual(self.a, (3, 4))

    def test_operators(self):
        self.assertEqual(self.a + self.b, Vector(2, 4))
        self.assertEqual(self.a - self.a, ORIGIN)
        self.assertAlmostEqual(abs(self.a), 5)

    def test_reflected(self):
        self.assertEqual(2 * self.a, Vector(6, 8))
        self.assertEqual(sum([self.a, self.b]), Vector(2, 4))

    def test_unsupported(self):
        self.assertRaises(TypeError, lambda: self.a + 1)
        self.assertRaises(TypeError, lambda: self.a / 2)

    def test_order(self):
        self.assertLess(self.b, self.a)
        self.assertEqual(sorted([self.a, ORIGIN, self.b]), [ORIGIN, self.b, self.a])

    def test_text(self):
        self.assertEqual(str(self.a), "(3, 4)")
        self.assertEqual(f"{self.a!r} {self.b}", "Vector(x=3, y=4) (-1, 0)")

    def test_frozen(self):
        with self.assertRaises(AttributeError):
            self.a.x = 1

    def test_passed_back(self):
        self.assertIs(longest([self.b, self.a]), self.a)

    def test_nested(self):
        self.assertEqual(by_sign([self.a, self.b]), {"right": [Vector(3, 4)], "left": {Vector(-1, 0)}})


class TestOthers(unittest.TestCase):
    def test_enumeration(self):
        self.assertIs(Colour(1), Colour.RED)
        self.assertEqual([colour.name for colour in Colour], ["RED", "GREEN"])

    def test_dict_subclass(self):
        inventory = Inventory(tea=1)
        inventory["jam"] = 2
        self.assertIsInstance(inventory, dict)
        self.assertEqual(inventory, {"tea": 1, "jam": 2})
        self.assertEqual(sorted(inventory.keys()), ["jam", "tea"])
        self.assertEqual(inventory.total(), 3)
