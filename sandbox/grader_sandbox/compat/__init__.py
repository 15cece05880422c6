"""Changes to Python and to libraries that let ordinary code run behind the guards, or say why it cannot.

None of this is a guard. A student's code can undo it all, and then meets the kernel's plain refusals.
"""
