# All that the tables are made from, and no text that may not be passed on.
rule archive:
    input:
        config=f"results/{STUDY.name}/config.yaml",
        models=for_pairs("results/{study}/models/{model}.json", STUDY.pairs()),
        splits=for_pairs("results/{study}/splits/{dataset}.json", STUDY.pairs()),
        settled=for_pairs(
            "results/{study}/splits/{model}/{dataset}.json",
            pairs_where(lambda data: TASKS[data.task].graded),
        ),
        generations=for_pairs(
            "results/{study}/generations/{model}/{dataset}", STUDY.shareable_generations()
        ),
        scores=for_pairs("results/{study}/scores/{model}/{dataset}", STUDY.pairs()),
        cues=for_pairs("results/{study}/cues/{model}/{dataset}.json", STUDY.pairs()),
        ablations=for_pairs(
            "results/{study}/ablations/{model}",
            [pair for table in TABLES for pair in table.reads("ablations")],
        ),
    output:
        archive=f"results/{STUDY.name}/archive.tar.gz",
    log:
        f"results/{STUDY.name}/logs/archive.log",
    localrule: True
    conda:
        ANALYSIS_ENV
    params:
        last_run=str(RESULTS / LAST_RUN),  # shows if it is unpacked over a later state of the study
        code=fingerprint("steps.archive"),
    shell:
        "qkscore archive --config {input.config:q} --members {input.models:q} {input.splits:q} "
        "{input.settled:q} {input.generations:q} {input.scores:q} {input.cues:q} "
        "{input.ablations:q} {params.last_run:q} --out {output.archive:q} 2>&1 | tee {log:q}"
