"""Written questions: drafts, handing in, marking, and what each person may see of them."""
