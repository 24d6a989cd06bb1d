"""The scoreboard's setups, by subject."""

from . import (conflicts, cures, extensions, installations, missing_libraries, programs, releases,
               sound_libraries)

# torch 2.3 from PyPI and conda-forge, which the other tests need anyway.
_SUBJECTS = (sound_libraries, missing_libraries, conflicts, installations, extensions, programs)
USUAL = [case for subject in _SUBJECTS for case in subject.board.cases]
ALL = USUAL + releases.board.cases + cures.board.cases
