rule heads:
    input:
        scores="results/{study}/scores/{model}/{dataset}",
    output:
        heads="results/{study}/calibrations/{model}/{dataset}/heads.csv",
        provenance="results/{study}/calibrations/{model}/{dataset}/provenance.json",
    log:
        "results/{study}/logs/heads/{model}/{dataset}.log",
    conda:
        ANALYSIS_ENV
    resources:
        mem_mb=analysis_memory,
        runtime=analysis_runtime,
    params:
        sets=variant_sets,
        code=fingerprint("steps.heads"),
    shell:
        "qkscore heads --scores {input.scores:q} --sets {params.sets:q} --out {output.heads:q} "
        "--provenance {output.provenance:q} 2>&1 | tee {log:q}"


rule compare:
    input:
        scores="results/{study}/scores/{model}/{dataset}",
        cues="results/{study}/cues/{model}/{dataset}.json",
    output:
        outcomes="results/{study}/calibrations/{model}/{dataset}/outcomes.parquet",
    log:
        "results/{study}/logs/compare/{model}/{dataset}.log",
    conda:
        ANALYSIS_ENV
    resources:
        mem_mb=analysis_memory,
        runtime=analysis_runtime,
    params:
        sets=of_each_set("name"),
        splits=dataset_setting("splits", config.get("splits", 1)),
        sizes=flag_if_shown("--sizes", "calibration_size"),
        seed=STUDY.seed,
        code=fingerprint("steps.compare"),
    shell:
        "qkscore compare --scores {input.scores:q} --sets {params.sets:q} --cues {input.cues:q} "
        "--splits {params.splits} {params.sizes} --seed {params.seed} --out {output.outcomes:q} "
        "2>&1 | tee {log:q}"


rule transfer_heads:
    input:
        scores="results/{study}/scores/{model}/{dataset}",
        cues="results/{study}/cues/{model}/{dataset}.json",
        sources=of_each_link("results/{study}/scores/{link.model}/{link.dataset}"),
        source_cues=of_each_link("results/{study}/cues/{link.model}/{link.dataset}.json"),
    output:
        outcomes="results/{study}/calibrations/{model}/{dataset}/transfers.parquet",
    log:
        "results/{study}/logs/transfer_heads/{model}/{dataset}.log",
    conda:
        ANALYSIS_ENV
    resources:
        mem_mb=analysis_memory,
        runtime=analysis_runtime,
    params:
        sets=of_each_link("{link.target}"),
        source_sets=of_each_link("{link.source}"),
        code=fingerprint("steps.transfer_heads"),
    shell:
        "qkscore transfer_heads --scores {input.scores:q} --sets {params.sets:q} "
        "--sources {input.sources:q} --source-sets {params.source_sets:q} "
        "--cues {input.cues:q} --source-cues {input.source_cues:q} "
        "--out {output.outcomes:q} 2>&1 | tee {log:q}"


rule evaluate_choice:
    input:
        outcomes="results/{study}/calibrations/{model}/{dataset}/outcomes.parquet",
    output:
        results="results/{study}/calibrations/{model}/{dataset}/results.csv",
    log:
        "results/{study}/logs/evaluate_choice/{model}/{dataset}.log",
    wildcard_constraints:
        dataset=datasets_where(lambda data: data.task == "choice"),
    localrule: True
    conda:
        ANALYSIS_ENV
    params:
        code=fingerprint("steps.evaluate_choice"),
    shell:
        "qkscore evaluate_choice --outcomes {input.outcomes:q} --out {output.results:q} "
        "2>&1 | tee {log:q}"


rule evaluate_solutions:
    input:
        scores="results/{study}/scores/{model}/{dataset}",
        outcomes="results/{study}/calibrations/{model}/{dataset}/outcomes.parquet",
        sources=expand(
            "results/{study}/scores/{model}/{source}", source=selection_sources, allow_missing=True
        ),
        cues="results/{study}/cues/{model}/{dataset}.json",
        source_cues=expand(
            "results/{study}/cues/{model}/{source}.json",
            source=selection_sources,
            allow_missing=True,
        ),
    output:
        results="results/{study}/calibrations/{model}/{dataset}/results.csv",
    log:
        "results/{study}/logs/evaluate_solutions/{model}/{dataset}.log",
    wildcard_constraints:
        dataset=datasets_where(lambda data: data.task == "solutions"),
    conda:
        ANALYSIS_ENV
    resources:
        mem_mb=verification_memory,
        runtime=analysis_runtime,
    params:
        sets=of_each_set("name"),
        sources=selection_sources,
        threshold_solutions=dataset_setting("threshold_solutions", 20),
        code=fingerprint("steps.evaluate_solutions"),
    shell:
        "qkscore evaluate_solutions --scores {input.scores:q} --sets {params.sets:q} "
        "--outcomes {input.outcomes:q} --sources {params.sources} --source-scores {input.sources:q} "
        "--cues {input.cues:q} --source-cues {input.source_cues:q} "
        "--threshold-solutions {params.threshold_solutions} --out {output.results:q} "
        "2>&1 | tee {log:q}"
