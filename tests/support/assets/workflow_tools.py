"""site-built and trainers in one venv, with submitit, Hydra, ipykernel, Snakemake and EasyBuild."""

from pathlib import Path

from .. import assets
from ..environments import pip_install, site_packages, variant
from ..files import link_tree

SIZE = "70 MB to download, 350 MB on disk"
PACKAGES = """
    annotated-types==0.9.0 antlr4-python3-runtime==4.9.3 argparse-dataclass==2.0.0 asttokens==3.0.2
    attrs==26.1.0 cloudpickle==3.1.3 comm==0.2.3 conda-inject==1.3.2 configargparse==1.10.2
    connection-pool==0.0.3 debugpy==1.8.23 decorator==5.3.2 docutils==0.22.4 dpath==2.2.0
    easybuild-easyblocks==5.4.1 easybuild-framework==5.4.1 executing==2.3.0 fastjsonschema==2.22.3
    gitdb==4.0.12 gitpython==3.2.1 greenlet==3.5.6 humanfriendly==10.1 hydra-core==1.3.8
    hydra-submitit-launcher==1.2.0 immutables==0.21 ipykernel==7.4.0 ipython==9.10.1
    ipython-pygments-lexers==1.2.0 jedi==0.20.2 jsonschema==4.26.0 jsonschema-specifications==2025.9.1
    jupyter-client==8.10.0 jupyter-core==5.9.1 matplotlib-inline==0.2.2 nbformat==5.11.1
    nest-asyncio2==1.7.4 omegaconf==2.3.1 pandas==2.3.3 parso==0.8.8 pexpect==4.9.0 platformdirs==4.16.0
    prompt-toolkit==3.0.53 ptyprocess==0.7.0 pulp==3.3.2 pure-eval==0.2.4 pydantic==2.14.4
    pydantic-core==2.50.5 pygments==2.21.1 python-dateutil==4.0.0 pytz==2026.6 pyzmq==27.3.0
    referencing==0.37.0 rpds-py==2026.9.1 smart-open==7.7.1 smmap==5.0.3 snakemake==9.27.2
    snakemake-executor-plugin-slurm==2.6.1 snakemake-executor-plugin-slurm-jobstep==0.6.1
    snakemake-interface-common==1.23.0 snakemake-interface-executor-plugins==9.4.0
    snakemake-interface-logger-plugins==2.1.0 snakemake-interface-report-plugins==1.3.0
    snakemake-interface-scheduler-plugins==2.0.2 snakemake-interface-storage-plugins==4.4.1
    sqlalchemy==2.0.59 sqlmodel==0.0.37 stack-data==0.6.3 submitit==1.5.4 tabulate==0.10.0 tenacity==9.2.1
    throttler==1.2.3 tornado==6.6.2 traitlets==5.16.1 typing-extensions==4.16.0 typing-inspection==0.4.5
    tzdata==2026.6 wcwidth==0.9.6 wrapt==2.5.2 yte==1.9.4
""".split()


def build(folder: Path) -> None:
    variant(assets.get("site-built"), folder)
    link_tree(assets.get("trainers"), site_packages(folder))
    pip_install(folder, "--use-pep517", *PACKAGES)
