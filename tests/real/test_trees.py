"""A sample of the scoreboard of module trees. test_bare_torch.py has two more."""

from support.tree_board import meetings_of

test_tree = meetings_of([("cray", "site-built"), ("spack_without_library_path", "site-built"),
                         ("gateway", "pip"), ("openhpc", "conda")])
