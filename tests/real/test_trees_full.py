"""Every module tree, each met by a pip torch, a conda torch and a site-built torch. Prints the score."""

from support.site_trees import TREES
from support.tree_board import TORCHES, meetings_of

test_tree = meetings_of([(tree, torch) for tree in TREES for torch in TORCHES])
