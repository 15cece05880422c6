"""For a lab's author: proving a lab, and debugging its checks under plain pytest."""
