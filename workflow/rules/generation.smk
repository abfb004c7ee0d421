# Each text is kept in the store as soon as it is written, so a job that runs again writes only
# what is new. A shard leaves its share there, and has only a marker as its output.


rule reason:
    input:
        generator="results/{study}/generators/{model}.yaml",
        sets="results/{study}/items/{dataset}",
        prompt=as_inputs(reasoning_prompt),
        shards=expand(
            "results/{study}/shards/{model}/{dataset}/reason-{shard}.done",
            shard=shards,
            allow_missing=True,
        ),
    output:
        generations=directory("results/{study}/generations/{model}/{dataset}"),
    log:
        "results/{study}/logs/reason/{model}/{dataset}.log",
    wildcard_constraints:
        dataset=datasets_where(lambda data: "reasoning" in data.entry),
    conda:
        generator_env()
    threads: model_threads()
    resources:
        gpu=model_resource("gpus"),
        mem_mb=model_resource("mem_mb"),
        runtime=model_resource("runtime"),
    params:
        max_tokens=reasoning_setting("max_tokens"),
        calibration=reasoning_setting("calibration"),
        evaluation=reasoning_setting("evaluation"),
        shard=own_shard,
        store=store,
        content=content_of(reasoning_prompt),
        code=fingerprint("steps.reason"),
    shell:
        "HF_HUB_OFFLINE=1 qkscore reason --generator {input.generator:q} --items {input.sets:q} "
        "--prompt {input.prompt:q} --max-tokens {params.max_tokens} "
        "--calibration {params.calibration} --evaluation {params.evaluation} "
        "--gpus {resources.gpu} --shard {params.shard} --store {params.store:q} "
        "--out {output.generations:q} 2>&1 | tee {log:q}"


use rule reason as reason_shard with:
    output:
        generations=touch("results/{study}/shards/{model}/{dataset}/reason-{shard}.done"),
    log:
        "results/{study}/logs/reason/{model}/{dataset}.{shard}.log",


rule solve:
    input:
        generator="results/{study}/generators/{model}.yaml",
        sets="results/{study}/items/{dataset}",
        shards=expand(
            "results/{study}/shards/{model}/{dataset}/solve-{shard}.done",
            shard=shards,
            allow_missing=True,
        ),
    output:
        generations=directory("results/{study}/generations/{model}/{dataset}"),
    log:
        "results/{study}/logs/solve/{model}/{dataset}.log",
    wildcard_constraints:
        dataset=datasets_where(lambda data: data.samples),
    conda:
        generator_env()
    threads: model_threads()
    resources:
        gpu=model_resource("gpus"),
        mem_mb=model_resource("mem_mb"),
        runtime=model_resource("runtime"),
    params:
        request=dataset_property("request"),
        samples=dataset_property("samples"),
        max_tokens=dataset_setting("max_tokens"),
        temperature=dataset_setting("temperature", 0.7),
        top_p=dataset_setting("top_p", 0.9),
        seed=STUDY.seed,
        shard=own_shard,
        store=store,
        wording=lambda wildcards: request_templates()[dataset_of(wildcards).request],
        code=fingerprint("steps.solve"),
    shell:
        "HF_HUB_OFFLINE=1 qkscore solve --generator {input.generator:q} --items {input.sets:q} "
        "--request {params.request} --samples {params.samples} --max-tokens {params.max_tokens} "
        "--temperature {params.temperature} --top-p {params.top_p} --seed {params.seed} "
        "--gpus {resources.gpu} --shard {params.shard} --store {params.store:q} "
        "--out {output.generations:q} 2>&1 | tee {log:q}"


use rule solve as solve_shard with:
    output:
        generations=touch("results/{study}/shards/{model}/{dataset}/solve-{shard}.done"),
    log:
        "results/{study}/logs/solve/{model}/{dataset}.{shard}.log",


rule wrong_options:
    input:
        generator=lambda wildcards: expand(
            "results/{{study}}/generators/{writer}.yaml", writer=option_writer_of(wildcards).slug
        ),
        download="results/{study}/downloads/{dataset}",
    output:
        options="results/{study}/wrong_options/{dataset}.json",
    log:
        "results/{study}/logs/wrong_options/{dataset}.log",
    conda:
        generator_env(option_writer_of)
    threads: model_threads(option_writer_of)
    resources:
        gpu=model_resource("gpus", option_writer_of),
        mem_mb=model_resource("mem_mb", option_writer_of),
        runtime=model_resource("runtime", option_writer_of),
    params:
        max_tokens=dataset_setting("max_tokens"),
        seed=STUDY.seed,
        store=store,
        wording=verbatim(request_templates()["wrong_options"]),
        code=fingerprint("steps.wrong_options"),
    shell:
        "HF_HUB_OFFLINE=1 qkscore wrong_options --generator {input.generator:q} "
        "--download {input.download:q} --max-tokens {params.max_tokens} --seed {params.seed} "
        "--gpus {resources.gpu} --store {params.store:q} --out {output.options:q} "
        "2>&1 | tee {log:q}"
