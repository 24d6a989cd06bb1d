-- What is known of single Python packages.
return {
    -- A rule gives the finding `id`, with its `summary`, when all of its conditions hold. A site's own
    -- rule takes the id local.NAME, so that users can skip it.
    --
    --   imports             the job imports this package, and not under a condition
    --   installed           these are installed, as in { "torch<2.3", "numpy>=2" }
    --   stack               torch is built for cuda, rocm or cpu
    --   without_nvcc        there is no nvcc
    --   without_extensions  the package has no compiled part
    --   without_library     the package lacks this file, in which {cuda} is torch's release, such as 121
    --   unless_set          none of these variables is set
    --   unless_mentioned    none of these words is in the user's code
    --
    -- A rule warns. With `symptoms`, the package is really imported, and an error with one of those texts
    -- refuses the job. With `advice`, only `torch-env check` shows it. The fix is `install`, `uninstall`
    -- or `command`, with a `remark`.
    rules = {
        {
            id = "package.wrong-apex",
            imports = "apex",
            installed = { "apex>=0.9", "apex<1" },
            symptoms = { "Error" },
            summary = "the installed apex is PyPI's toolkit for Pyramid web sites, not NVIDIA's",
            uninstall = "apex",
            remark = "then build NVIDIA's from github.com/NVIDIA/apex, or use torch.amp",
            text = [[
`pip install apex` installs an unrelated toolkit for the Pyramid web framework. NVIDIA's apex is not on
PyPI.

Uninstall it. Mixed precision is now part of PyTorch, as `torch.amp`. If you need apex's fused kernels,
build it from NVIDIA's repository.]],
        },
        {
            id = "package.apex-kernels",
            imports = "apex",
            installed = { "apex<0.9" },
            without_extensions = true,
            advice = true,
            summary = "apex was built without its compiled parts, so its fused layers and optimizers fail",
            command = "APEX_CPP_EXT=1 APEX_CUDA_EXT=1 pip install --no-build-isolation SOURCE_FOLDER",
            remark = "where you have apex's source",
            text = [[
NVIDIA's apex is installed without its C++ and CUDA extensions.

It imports, but its fused layers and optimizers fail with a missing `amp_C` or `fused_layer_norm_cuda`. If
the job uses them, build apex again with the extensions switched on.]],
        },
        {
            id = "package.numpy",
            installed = { "torch<2.3", "numpy>=2" },
            summary = "this PyTorch was built for NumPy 1, and cannot exchange arrays with NumPy 2",
            install = { "numpy<2" },
            text = [[
PyTorch before 2.3 was built for NumPy 1, and NumPy 2 is installed.

torch imports with a warning about `_ARRAY_API`, and then `tensor.numpy()` and `torch.from_numpy()` fail
with "Numpy is not available". Install `numpy<2`, or a newer torch.]],
        },
        {
            id = "package.toolkit",
            imports = "deepspeed",
            stack = "cuda",
            without_nvcc = true,
            unless_mentioned = { "CUDA_HOME", "CUDA_PATH", "DS_ACCELERATOR", "CUDA_VISIBLE_DEVICES" },
            symptoms = { "CUDA_HOME", "bin/nvcc" },
            summary = "DeepSpeed needs the CUDA toolkit's nvcc, and there is none in CUDA_HOME or on PATH",
            command = "module load cuda",
            remark = "or set CUDA_HOME to a toolkit that has bin/nvcc",
            text = [[
The job imports DeepSpeed, and there is no nvcc under CUDA_HOME, on PATH or in `/usr/local/cuda`.

DeepSpeed runs nvcc as it is imported on a node with a GPU, and compiles operators later. torch's wheels do
not include it. Load a cuda module that has the compiler, or set CUDA_HOME. The job is refused only if
importing DeepSpeed really fails for this reason.]],
        },
        {
            id = "package.cuda-build",
            imports = "bitsandbytes",
            stack = "cuda",
            without_library = "libbitsandbytes_cuda{cuda}.so",
            unless_set = { "BNB_CUDA_VERSION" },
            unless_mentioned = { "BNB_CUDA_VERSION" },
            summary = "bitsandbytes has no library for the CUDA release that this PyTorch was built for",
            install = { "--upgrade", "bitsandbytes" },
            remark = "or set BNB_CUDA_VERSION to a release that it has, of the same major version",
            text = [[
The job imports bitsandbytes, which has no library for the CUDA release that PyTorch was built for.

bitsandbytes opens `libbitsandbytes_cuda121.so` for a cu121 PyTorch, and fails at its first use without it.
Upgrade it, or set `BNB_CUDA_VERSION` to a release of the same major version that it does have.]],
        },
    },

    -- Errors whose culprit no metadata names. A cure applies if the error has one of the texts in `says`,
    -- and the package that it `blames` is installed, at the version `from` or later. `because` completes
    -- "PACKAGE VERSION ...". In `install`, {version} is the culprit's; `replaces` removes the culprit first.
    cures = {
        -- With a bare upper bound, conda may go back to a release whose libraries have other names.
        { says = { "iJIT_NotifyEvent" }, blames = "mkl", install = "mkl==2024.0.0",
          because = "has dropped a function that this PyTorch calls" },
        { says = { "libGL.so", "libgthread-2.0.so", "libglib-2.0.so", "libxcb.so", "libSM.so" },
          blames = "opencv-python", install = "opencv-python-headless=={version}", replaces = true,
          because = "is the build for desktops" },
        { says = { "libGL.so", "libgthread-2.0.so", "libglib-2.0.so", "libxcb.so", "libSM.so" },
          blames = "opencv-contrib-python", install = "opencv-contrib-python-headless=={version}",
          replaces = true, because = "is the build for desktops" },
        { says = { "numpy.dtype size changed", "_ARRAY_API", "numpy.core.multiarray failed", "NumPy 2.0" },
          blames = "numpy", from = "2", install = "numpy<2", because = "breaks what was made for NumPy 1" },
        { says = { "deprecated alias for the builtin" }, blames = "numpy", install = "numpy<1.24",
          because = "has dropped the aliases of Python's own types" },
        { says = { "Descriptors cannot" }, blames = "protobuf", install = "protobuf<3.21",
          because = "rejects code that an older protoc made" },
    },

    -- What to install for a module, where that is not its own name. `false`: nothing on PyPI will do.
    providers = {
        Bio = "biopython",
        OpenSSL = "pyOpenSSL",
        PIL = "pillow",
        absl = "absl-py",
        amp_C = false,
        apex = false,
        attr = "attrs",
        bs4 = "beautifulsoup4",
        clip = "git+https://github.com/openai/CLIP.git",
        cv2 = "opencv-python-headless",
        dateutil = "python-dateutil",
        distutils = "setuptools",
        dotenv = "python-dotenv",
        faiss = "faiss-cpu",
        fused_layer_norm_cuda = false,
        git = "GitPython",
        hydra = "hydra-core",
        open_clip = "open-clip-torch",
        pkg_resources = "setuptools<81",
        pynvml = "nvidia-ml-py",
        skimage = "scikit-image",
        sklearn = "scikit-learn",
        whisper = "openai-whisper",
        yaml = "PyYAML",
        zmq = "pyzmq",
    },

    -- Standard modules that only some releases of Python have.
    standard = {
        ["importlib.metadata"] = "3.8 or later",
        asyncore = "3.11 or earlier",
        audioop = "3.12 or earlier",
        cgi = "3.12 or earlier",
        graphlib = "3.9 or later",
        imghdr = "3.12 or earlier",
        imp = "3.11 or earlier",
        pipes = "3.12 or earlier",
        tomllib = "3.11 or later",
        zoneinfo = "3.9 or later",
    },

    -- Every public name that the standard library has had, from Python 2.7 to 3.15. Whoever holds such a name
    -- on PyPI is a stranger, so no fix installs it.
    ever_standard = [[
        BaseHTTPServer Bastion CGIHTTPServer Canvas ConfigParser Cookie Dialog DocXMLRPCServer FileDialog
        FixTk HTMLParser MimeWriter Queue ScrolledText SimpleDialog SimpleHTTPServer SimpleXMLRPCServer
        SocketServer StringIO Tix Tkconstants Tkdnd Tkinter UserDict UserList UserString abc aifc
        annotationlib antigravity anydbm argparse array ast asynchat asyncio asyncore atexit audiodev
        audioop base64 bdb binascii binhex bisect bsddb builtins bz2 cPickle cProfile cStringIO calendar cgi
        cgitb chunk cmath cmd code codecs codeop collections colorsys commands compileall compiler
        compression concurrent configparser contextlib contextvars cookielib copy copy_reg copyreg crypt csv
        ctypes curses dataclasses datetime dbhash dbm decimal difflib dircache dis distutils dl doctest
        dumbdbm dummy_thread dummy_threading email encodings ensurepip enum errno exceptions faulthandler
        fcntl filecmp fileinput fnmatch formatter fpectl fpformat fractions ftplib functools future_builtins
        gc gdbm genericpath getopt getpass gettext glob graphlib grp gzip hashlib heapq hmac hotshot html
        htmlentitydefs htmllib http httplib idlelib ihooks imageop imaplib imghdr imp importlib imputil
        inspect io ipaddress itertools json keyword lib2to3 linecache linuxaudiodev locale logging lzma
        macpath mailbox mailcap markupbase marshal math md5 mhlib mimetools mimetypes mimify mmap
        modulefinder msilib msvcrt multifile multiprocessing mutex netrc new nis nntplib nt ntpath
        nturl2path numbers opcode operator optparse os ossaudiodev parser pathlib pdb pickle pickletools
        pipes pkgutil platform plistlib popen2 poplib posix posixfile posixpath pprint profile profiling
        pstats pty pwd py_compile pyclbr pydoc pydoc_data pyexpat queue quopri random re readline repr
        reprlib resource rexec rfc822 rlcompleter robotparser runpy sched secrets select selectors sets
        sgmllib sha shelve shlex shutil signal site smtpd smtplib sndhdr socket socketserver spwd sqlite3
        sre sre_compile sre_constants sre_parse ssl stat statistics statvfs string stringold stringprep
        strop struct subprocess sunau sunaudio sunaudiodev symbol symtable sys sysconfig syslog tabnanny
        tarfile telnetlib tempfile termios test textwrap this thread threading time timeit tkColorChooser
        tkCommonDialog tkFileDialog tkFont tkMessageBox tkSimpleDialog tkinter toaiff token tokenize tomllib
        trace traceback tracemalloc ttk tty turtle turtledemo types typing unicodedata unittest urllib
        urllib2 urlparse user uu uuid venv warnings wave weakref webbrowser whichdb winreg winsound wsgiref
        xdrlib xml xmllib xmlrpc xmlrpclib zipapp zipfile zipimport zlib zoneinfo
    ]],

    -- Standard modules that `import torch` loads, and that people also choose as names for their own files.
    needed_by_torch = {
        "ast", "base64", "bisect", "calendar", "copy", "ctypes", "dataclasses", "datetime", "difflib", "dis",
        "email", "enum", "functools", "glob", "gzip", "hashlib", "heapq", "inspect", "json", "keyword",
        "locale", "logging", "multiprocessing", "numbers", "operator", "pickle", "platform", "queue",
        "random", "re", "selectors", "shutil", "signal", "socket", "string", "struct", "subprocess",
        "tempfile", "threading", "token", "tokenize", "traceback", "types", "typing", "unittest",
        "uuid", "warnings",
    },
}
