import shlex
import sys
from pathlib import Path

import psutil
from snakemake.settings.types import DeploymentMethod

# The package beside these rules is the one that runs, here and in every job.
PACKAGE_HOME = str(Path(str(workflow.current_basedir)).resolve().parent)
sys.path.insert(0, PACKAGE_HOME)

from qkscore.errors import QKScoreError
from qkscore.models.devices import visible_gpus
from qkscore.study.archive import archive_job
from qkscore.study.catalogue import products
from qkscore.study.config import Study
from qkscore.study.lock import lock_study
from qkscore.study.plan import Plan
from qkscore.study.resources import local_threads, request

try:
    STUDY = Study(config)
    PRODUCTS = products(STUDY)
except QKScoreError as error:
    sys.exit(f"error in the config: {error}")

PLAN, PATHS = Plan(STUDY), STUDY.paths
# The executor is not known yet, but every remote one needs --jobs, and locally that means --cores.
ON_CLUSTER = workflow.resource_settings.nodes is not None or workflow.remote_exec
GPUS = len(visible_gpus())

MODEL_ENV = "../../envs/model.yaml"
if ON_CLUSTER and any(request(model.entry, "gpus", 1) for model in STUDY.models.values()):
    MODEL_ENV = "../../envs/model-cuda.yaml"
if not ON_CLUSTER and "mem_mb" not in workflow.global_resources:
    workflow.register_resource("mem_mb", psutil.virtual_memory().total // 10**6)

IN_CONDA = DeploymentMethod.CONDA in workflow.deployment_settings.deployment_method
shell.prefix(
    "set -euo pipefail; qkscore() {{ "
    f"PYTHONPATH={shlex.quote(PACKAGE_HOME)} "
    'QKSCORE_STORE="${{QKSCORE_STORE:-.store}}" '
    f"{'python' if IN_CONDA else shlex.quote(sys.executable)} -m qkscore "
    '"$@"; }}; '
)


wildcard_constraints:
    model="[^/]+",
    dataset="[^/.]+",


def _job(method, wildcards):
    return method(**{k: v for k, v in wildcards.items() if k in ("model", "dataset")})


def inputs_of(method):
    return lambda wildcards: _job(method, wildcards).inputs


def arguments_of(method):
    def arguments(wildcards):
        shard = wildcards.get("number")
        share = ["--shard", f"{shard}/{wildcards.shards}"] if shard else []
        return _job(method, wildcards).arguments + share

    return arguments


def verbatim(value):
    """Snakemake would look for wildcards in a plain value, and users' text may have braces."""
    return lambda wildcards: value


def shards_of(stage):
    return lambda wildcards: PLAN.shards(stage, wildcards.model, wildcards.dataset)


def _entry(wildcards, role):
    """The config entry of the job's model, or of the one that its dataset names for `role`."""
    if role is None:
        return STUDY.models[wildcards.model].entry
    return STUDY.model_named(STUDY.datasets[wildcards.dataset].entry[role]).entry


def model_resource(name, role=None):
    return lambda wildcards, attempt: request(_entry(wildcards, role), name, attempt)


def model_threads(role=None):
    if ON_CLUSTER:
        return lambda wildcards: request(_entry(wildcards, role), "threads", 1)
    return lambda wildcards: local_threads(_entry(wildcards, role), workflow.cores, GPUS)


def analysis_memory(wildcards, attempt):
    """Scores grow with the model, so its own memory is the best guide there is before they exist."""
    return max(2000, request(_entry(wildcards, None), "mem_mb", 1) // 4) * attempt


def datasets_where(judged):
    """A wildcard constraint: the datasets that have a judge, or those that have none."""
    names = [name for name, data in STUDY.datasets.items() if ("judge" in data.entry) == judged]
    return "|".join(names) or "(?!)"
