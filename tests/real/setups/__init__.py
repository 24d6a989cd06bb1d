"""The scoreboard's setups, by subject."""

from . import (conflicts, cures, ecosystem, extensions, installations, missing_libraries, programs, releases,
               sound_libraries)

_SUBJECTS = (sound_libraries, missing_libraries, conflicts, installations, extensions, programs, releases,
             cures, ecosystem)
CASES = {case.arrange.__name__: case for subject in _SUBJECTS for case in subject.board.cases}
