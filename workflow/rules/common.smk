import re
import sys
from pathlib import Path

import psutil
from snakemake.settings.types import DeploymentMethod

# The package beside these rules is the one that runs, here and in every job.
PACKAGE_HOME = str(Path(str(workflow.current_basedir)).resolve().parent)
sys.path.insert(0, PACKAGE_HOME)

from qkscore.errors import QKScoreError
from qkscore.files import PROJECT, RESOURCES, as_yaml, read_json, write_text
from qkscore.hashing import content, digest, fingerprint
from qkscore.items.rows import files_in
from qkscore.models.checkpoints import folder_stamp
from qkscore.models.devices import visible_gpus
from qkscore.prompts import prompt_file
from qkscore.requests import request_templates
from qkscore.store import default_root
from qkscore.study.catalogue import tables_of
from qkscore.study.checks import checked_study
from qkscore.study.outdated import set_aside
from qkscore.study.resources import analysis_mb, local_threads, request
from qkscore.study.revisions import adopt_pin
from qkscore.study.runs import LAST_RUN, check_recorded, lock, mark_run, record_no_failed_job
from qkscore.study.transfer import transfer_links
from qkscore.study.wiring import Setting, as_input
from qkscore.tasks import TASKS, VIEWS

try:
    STUDY = checked_study(config, workflow.configfiles)
    TABLES = tables_of(STUDY)
except (QKScoreError, OSError) as error:
    sys.exit(f"error in the config: {error}")

RESULTS = Path("results", STUDY.name)
if workflow.is_main_process and not STUDY.archived:
    check_recorded(RESULTS)

# The executor is not known yet, but every remote one needs --jobs, and locally that means --cores.
ON_CLUSTER = workflow.resource_settings.nodes is not None or workflow.remote_exec
GPUS = len(visible_gpus())
if not ON_CLUSTER and "mem_mb" not in workflow.global_resources:
    workflow.register_resource("mem_mb", psutil.virtual_memory().total // 10**6)

# Snakemake fills wildcards into these paths, so any braces in the project's own are doubled.
ENVS = str(PROJECT / "envs").replace("{", "{{").replace("}", "}}")
ANALYSIS_ENV = f"{ENVS}/analysis.yaml"
MODEL_ENV = f"{ENVS}/model.yaml"
VLLM_ENV = f"{ENVS}/vllm.yaml"

IN_CONDA = DeploymentMethod.CONDA in workflow.deployment_settings.deployment_method
PYTHON = "python" if IN_CONDA else sys.executable
shell.prefix(
    'set -euo pipefail; qkscore() {{ PYTHONPATH={PACKAGE_HOME:q} {PYTHON:q} -m qkscore "$@"; }}; '
)


wildcard_constraints:
    study=STUDY.name,
    model="|".join(map(re.escape, STUDY.models)),
    dataset="|".join(STUDY.datasets),
    shard=r"\d+-of-\d+",


# The job's entries in the config


def model_of(wildcards):
    return STUDY.models[wildcards.model]


def dataset_of(wildcards):
    return STUDY.datasets[wildcards.dataset]


def judge_of(wildcards):
    return STUDY.model_named(dataset_of(wildcards).entry["judge"])


def option_writer_of(wildcards):
    return STUDY.model_named(dataset_of(wildcards).entry["option_writer"])


def datasets_where(test):
    """A wildcard constraint."""
    return "|".join(name for name, data in STUDY.datasets.items() if test(data)) or "(?!)"


def dataset_has(name):
    """A condition on a property of the job's dataset."""
    return lambda wildcards: bool(getattr(dataset_of(wildcards), name))


# Params


def model_setting(key, default=None):
    return lambda wildcards: Setting(key, model_of(wildcards).entry.get(key, default))


def dataset_setting(key, default=None):
    return lambda wildcards: Setting(key, dataset_of(wildcards).entry.get(key, default))


def dataset_property(name):
    """A setting whose default depends on the dataset's source or task."""
    return lambda wildcards: Setting(name, getattr(dataset_of(wildcards), name))


def signals_of(wildcards):
    return Setting("signals", STUDY.signals(wildcards.dataset))


def chat_flag(wildcards):
    return "--chat" if STUDY.chats(wildcards.model, wildcards.dataset) else ""


def chat_of_each_set(wildcards):
    return [int(STUDY.chats(wildcards.model, posed.dataset)) for posed in sets_of(wildcards)]


def private_flag(wildcards):
    """Scores go into archives, and a few-shot prompt's examples are the dataset's text."""
    return "" if dataset_of(wildcards).shareable else "--private"


def reasoning_setting(key):
    return lambda wildcards: Setting(key, dataset_of(wildcards).entry["reasoning"].get(key))


def ablation_setting(key, default=None):
    return lambda wildcards: Setting(key, config["tables"]["logic_ablation"].get(key, default))


def store(wildcards, output):
    """Snakemake ignores a change to a param that takes `output`, so the store is free to move."""
    return default_root(Path(".store"))


# Sets. Those of a job without a dataset are the ones that its model ablates.


def sets_of(wildcards):
    if "dataset" not in wildcards.keys():
        return STUDY.ablated_sets(wildcards.model)
    return STUDY.sets(wildcards.model, wildcards.dataset)


def of_each_set(field):
    return lambda wildcards: [str(getattr(posed, field)) for posed in sets_of(wildcards)]


def variant_sets(wildcards):
    return [str(posed.name) for posed in sets_of(wildcards) if posed.name.view not in VIEWS]


def by_stage(**folders):
    """The folder that holds each set's items."""
    return lambda wildcards: [folders[posed.stage] for posed in sets_of(wildcards)]


def once_if_alike(function):
    def shortened(wildcards):
        values = function(wildcards)
        return values[:1] if len(set(values)) == 1 else values

    return shortened


def selection_sources(wildcards):
    return STUDY.selection_sources(wildcards.model, wildcards.dataset)


def of_each_link(pattern):
    return lambda wildcards: [
        pattern.format(study=STUDY.name, link=link)
        for link in transfer_links(STUDY, wildcards.model, wildcards.dataset)
    ]


def flag_if_shown(flag, kind):
    """For work that only one kind of table needs."""
    shown = [pair for table in TABLES if table.kind == kind for pair in table.pairs]
    return lambda wildcards: flag if (wildcards.model, wildcards.dataset) in shown else ""


# Files that no rule makes


def as_inputs(files):
    return lambda wildcards: [as_input(path) for path in files(wildcards)]


def content_of(*groups):
    """Snakemake itself would not notice an input being replaced by an older file."""
    return lambda wildcards: content(*(path for files in groups for path in files(wildcards)))


def prompt_files(wildcards):
    return [prompt_file(posed.prompt) for posed in sets_of(wildcards)]


def posing_prompts(wildcards):
    choice = dataset_of(wildcards).task == "choice"
    return [prompt_file(name) for name in ("cloze", "unconditional") if choice]


def reasoning_prompt(wildcards):
    return [prompt_file("reasoning")]


def own_files(wildcards):
    return files_in(dataset_of(wildcards).paths)


def layouts(wildcards):
    return [RESOURCES / "layouts.yaml"] if dataset_of(wildcards).is_own else []


def vocabulary(wildcards):
    name = dataset_of(wildcards).source.vocabulary
    return [RESOURCES / "vocabulary" / f"{name}.yaml"] if name else []


def local_rows(wildcards):
    folder = config.get("data_dir")
    return dataset_of(wildcards).source.local_rows(Path(folder).expanduser()) if folder else []


def weights_stamp(wildcards):
    """Planning reads no weights. The job hashes them, and their hash is the revision."""
    folder = model_of(wildcards).folder
    return folder_stamp(folder) if folder.is_dir() else None


def write_generator(settings, pin, path):
    if pin:
        pinned = read_json(Path(pin))
        settings = settings | {"checkpoint": pinned["model"], "revision": pinned["revision"]}
    write_text(Path(path), as_yaml(settings))


def adopt_pins():
    for slug, model in STUDY.models.items():
        known, pin = (RESULTS / folder / f"{slug}.json" for folder in ("revisions", "models"))
        adopt_pin(known, pin, model.entry.get("revision"))


def unpacking():
    """Changes whenever an archive is unpacked, although its files keep their old dates."""
    return digest(sorted(path.stat().st_ctime_ns for path in RESULTS.glob("scores/*/*/*.npz")))


# Resources and shards


def model_resource(name, model=model_of):
    return lambda wildcards, attempt: request(model(wildcards).entry, name, attempt)


def model_threads(model=model_of):
    if ON_CLUSTER:
        return lambda wildcards: request(model(wildcards).entry, "threads", 1)
    return lambda wildcards: local_threads(model(wildcards).entry, workflow.cores, GPUS)


def generator_env(model=model_of):
    return lambda wildcards: VLLM_ENV if model(wildcards).uses_vllm else MODEL_ENV


def analysis_memory(wildcards, input, attempt):
    """Snakemake asks again once the scores exist."""
    return analysis_mb([input.scores, *input.get("sources", [])]) * attempt


def verification_memory(wildcards, input, attempt):
    """Solutions are copied out one by one, and ranked in double precision."""
    return analysis_mb([input.scores, *input.sources], copies=6) * attempt


def analysis_runtime(wildcards, attempt):
    return 60 * attempt


def shards(wildcards):
    """Those that share out the job's work and leave it in the store. A shard has none itself."""
    total = 1 if "shard" in wildcards.keys() else model_of(wildcards).entry.get("shards", 1)
    return [f"{number}-of-{total}" for number in range(1, total + 1)] if total > 1 else []


def own_shard(wildcards):
    return wildcards.get("shard", "").replace("-of-", "/")


# Files of many models and datasets


def for_pairs(pattern, pairs):
    paths = (pattern.format(study=STUDY.name, model=m, dataset=d) for m, d in pairs)
    return list(dict.fromkeys(paths))


def read_by(table, **patterns):
    return {kind: for_pairs(pattern, table.reads(kind)) for kind, pattern in patterns.items()}


def pairs_where(test):
    return STUDY.pairs(name for name, data in STUDY.datasets.items() if test(data))


def verbatim(value):
    """Snakemake would look for wildcards in a plain param, and users' text may have braces."""
    return lambda wildcards: value
