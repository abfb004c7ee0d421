localrules:
    grade,
    split_solutions,


rule grade:
    input:
        solutions=branch(
            dataset_has("samples"),
            then="results/{study}/generations/{model}/{dataset}",
            otherwise="results/{study}/items/{dataset}",
        ),
    output:
        labelled="results/{study}/labelled/{model}/{dataset}.jsonl",
    log:
        "results/{study}/logs/grade/{model}/{dataset}.log",
    wildcard_constraints:
        dataset=datasets_where(lambda data: "judge" not in data.entry),
    conda:
        ANALYSIS_ENV
    threads: 4
    params:
        code=fingerprint("steps.grade"),
    shell:
        "qkscore grade --items {input.solutions:q}/all.paper.jsonl --out {output.labelled:q} "
        "--cores {threads} 2>&1 | tee {log:q}"


rule judge:
    input:
        generator=lambda wildcards: expand(
            "results/{{study}}/generators/{judge}.yaml", judge=judge_of(wildcards).slug
        ),
        solutions=branch(
            dataset_has("samples"),
            then="results/{study}/generations/{model}/{dataset}",
            otherwise="results/{study}/items/{dataset}",
        ),
    output:
        labelled="results/{study}/labelled/{model}/{dataset}.jsonl",
    log:
        "results/{study}/logs/judge/{model}/{dataset}.log",
    wildcard_constraints:
        dataset=datasets_where(lambda data: "judge" in data.entry),
    conda:
        generator_env(judge_of)
    threads: model_threads(judge_of)
    resources:
        gpu=model_resource("gpus", judge_of),
        mem_mb=model_resource("mem_mb", judge_of),
        runtime=model_resource("runtime", judge_of),
    params:
        store=store,
        wording=verbatim(request_templates()["judge"]),
        code=fingerprint("steps.judge"),
    shell:
        "HF_HUB_OFFLINE=1 qkscore judge --generator {input.generator:q} "
        "--items {input.solutions:q}/all.paper.jsonl --gpus {resources.gpu} "
        "--store {params.store:q} --out {output.labelled:q} 2>&1 | tee {log:q}"


rule split_solutions:
    input:
        labelled="results/{study}/labelled/{model}/{dataset}.jsonl",
        drawn="results/{study}/splits/{dataset}.json",
    output:
        sets=directory("results/{study}/graded/{model}/{dataset}"),
        splits="results/{study}/splits/{model}/{dataset}.json",
    log:
        "results/{study}/logs/split_solutions/{model}/{dataset}.log",
    conda:
        ANALYSIS_ENV
    params:
        verified=dataset_property("verified"),
        code=fingerprint("steps.split_solutions"),
    shell:
        "qkscore split_solutions --items {input.labelled:q} --drawn {input.drawn:q} "
        "--verified {params.verified} --out {output.sets:q} --splits {output.splits:q} "
        "2>&1 | tee {log:q}"
