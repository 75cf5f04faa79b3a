"""The code that a proof trusts besides the facts: normal forms, algebra, two rules, citation, the checker."""
