localrules:
    download,
    items,
    cues,


# Without `code`: a source's files are the same whichever version of ours fetched them.
rule download:
    output:
        files=directory("results/{study}/downloads/{dataset}"),
    log:
        "results/{study}/logs/download/{dataset}.log",
    conda:
        ANALYSIS_ENV
    params:
        source=dataset_property("kind"),
        home=lambda wildcards: dataset_of(wildcards).source.home,  # from resources/sources.yaml
        hub=dataset_setting("hub"),
        data_dir=verbatim(config.get("data_dir") or ""),
        content=content_of(local_rows),
    shell:
        "qkscore download --source {params.source:q} --hub {params.hub:q} "
        "--data-dir {params.data_dir:q} --out {output.files:q} 2>&1 | tee {log:q}"


rule items:
    input:
        file=as_inputs(own_files),
        download=branch(dataset_has("downloaded"), then="results/{study}/downloads/{dataset}"),
        wrong_options=branch(
            lambda wildcards: "option_writer" in dataset_of(wildcards).entry,
            then="results/{study}/wrong_options/{dataset}.json",
        ),
    output:
        sets=directory("results/{study}/items/{dataset}"),
        splits="results/{study}/splits/{dataset}.json",
    log:
        "results/{study}/logs/items/{dataset}.log",
    conda:
        ANALYSIS_ENV
    params:
        source=dataset_property("kind"),
        task=dataset_property("task"),
        setups=dataset_property("setups"),
        variants=dataset_property("variants"),
        calibration=dataset_setting("calibration"),
        evaluation=dataset_setting("evaluation"),
        evaluation_composed=dataset_setting("evaluation_composed"),
        per_scheme=dataset_setting("per_scheme"),
        shots=dataset_setting("shots"),
        columns=dataset_setting("columns"),
        by=dataset_setting("by"),
        cue=dataset_setting("cue"),
        answer_format=dataset_setting("answer_format"),
        sampled=lambda wildcards: "--sampled" if dataset_of(wildcards).samples else "",
        seed=STUDY.seed,
        content=content_of(own_files, layouts, vocabulary),
        code=lambda wildcards: fingerprint(
            "steps.items", f"datasets.{dataset_of(wildcards).source.module}"
        ),
    shell:
        "qkscore items --dataset {wildcards.dataset} --source {params.source:q} "
        "--task {params.task} --setups {params.setups:q} --variants {params.variants:q} "
        "--calibration {params.calibration} --evaluation {params.evaluation} "
        "--evaluation-composed {params.evaluation_composed} --per-scheme {params.per_scheme} "
        "--file {input.file:q} --download {input.download:q} "
        "--wrong-options {input.wrong_options:q} --columns {params.columns:q} "
        "--by {params.by:q} --cue {params.cue:q} --shots {params.shots} "
        "--answer-format {params.answer_format} {params.sampled} --seed {params.seed} "
        "--out {output.sets:q} --splits {output.splits:q} 2>&1 | tee {log:q}"


rule cues:
    input:
        sets=branch(
            lambda wildcards: TASKS[dataset_of(wildcards).task].graded,
            then="results/{study}/graded/{model}/{dataset}",
            otherwise="results/{study}/items/{dataset}",
        ),
    output:
        cues="results/{study}/cues/{model}/{dataset}.json",
    log:
        "results/{study}/logs/cues/{model}/{dataset}.log",
    conda:
        ANALYSIS_ENV
    params:
        sets=variant_sets,
        task=dataset_property("task"),
        by=dataset_setting("by"),
        cue=dataset_property("cue"),
        code=fingerprint("steps.cues"),
    shell:
        "qkscore cues --items {input.sets:q} --sets {params.sets:q} --task {params.task} "
        "--by {params.by:q} --cue {params.cue:q} --out {output.cues:q} 2>&1 | tee {log:q}"
