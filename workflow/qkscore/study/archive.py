"""What an archive holds: all that the tables are made from, and no gated text."""

from qkscore.study.catalogue import products
from qkscore.study.config import Study
from qkscore.study.jobs import Job, step


def archive_job(study: Study) -> Job:
    paths = study.paths
    patterns: list[tuple[str, str, str]] = []
    for model, name in study.pairs():
        data = study.datasets[name]
        kept = [paths.pin, paths.splits, paths.scores, paths.cues]
        kept += [paths.settled] if data.task == "solutions" else []
        if data.shareable and (data.samples or study.reasons(model, name)):
            kept.append(paths.generations)
        patterns += [(pattern, model, name) for pattern in kept]
    for product in products(study):
        patterns += [(paths.ablations, model, "") for model in product.options.get("ablated", ())]
    members = sorted(
        {pattern.format(model=model, dataset=name) for pattern, model, name in patterns}
    )
    # Servers, paths and prompts belong to the machine that did the model work.
    config = {key: value for key, value in study.config.items() if key != "data_dir"} | {
        "archived": True,
        "models": [
            {k: v for k, v in entry.items() if k != "server"} for entry in study.config["models"]
        ],
        "datasets": {
            n: {k: v for k, v in data.entry.items() if k != "prompt"}
            for n, data in study.datasets.items()
        },
    }
    return step(
        "archive",
        members,
        members=members,
        config=config,
        config_path=f"{paths.root}/archived.yaml",
        out=paths.archive,
    )
