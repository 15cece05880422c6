"""From runs to grades: deriving them, changing them, and showing the class's."""
