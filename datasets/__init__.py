"""One card a public dataset: its source, terms, citation, layout and split."""
