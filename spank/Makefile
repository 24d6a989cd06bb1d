# Builds the plugin alone, into the tree that holds bin/torch-env. It needs gcc 8 and Slurm's headers.
#
#   make [SLURM=PREFIX_OF_SLURM] [PREFIX=PREFIX_OF_TORCH_ENV] [DESTDIR=DIR]
#
# An installation has this folder as PREFIX/share/torch-env/plugin/spank, and then PREFIX need not be given.

SLURM = /usr
PREFIX = ../../../..
CFLAGS ?= -O1
CXXFLAGS ?= -O1

folder = $(DESTDIR)$(PREFIX)/lib/slurm
common = -fPIC -Wall -Wextra -Wno-missing-field-initializers -ffunction-sections -I "$(SLURM)/include"

# Always from the start: the headers of a new Slurm may bear an older date than the plugin. One unit is the
# quickest to compile, and the last step is a rename, which leaves running jobs their copy.
.PHONY: install
install:
	@test -x "$(DESTDIR)$(PREFIX)/bin/torch-env" || { \
	    echo "there is no $(DESTDIR)$(PREFIX)/bin/torch-env: name its tree, as in PREFIX=/opt/torch-env"; exit 1; } >&2
	@test -f "$(SLURM)/include/slurm/spank.h" || { \
	    echo "there is no $(SLURM)/include/slurm/spank.h: install slurm-devel or libslurm-dev, or give SLURM=DIR"; \
	    exit 1; } >&2
	@test -f "$$($(CXX) -print-file-name=libstdc++.a)" || { \
	    echo "$(CXX) is missing or has no libstdc++.a: install gcc-c++ and libstdc++-static"; exit 1; } >&2
	umask 022 && mkdir -p "$(folder)"
	work=$$(mktemp -d "$(folder)/.build.XXXXXX") && trap 'rm -r "$$work"' EXIT && \
	$(CC) $(common) $(CFLAGS) -c -o "$$work/identity.o" identity.c && \
	printf '#include "%s"\n' ../wire/*.cpp *.cpp | \
	$(CXX) $(common) $(CXXFLAGS) -std=c++17 -fvisibility=hidden -iquote .. -shared -o "$$work/torch_env.so" \
	    -x c++ - -x none "$$work/identity.o" $(LDFLAGS) -static-libstdc++ -static-libgcc -ldl \
	    -Wl,--version-script=exports.map,--gc-sections && \
	chmod 644 "$$work/torch_env.so" && mv -f "$$work/torch_env.so" "$(folder)/torch_env.so"
