# Each batch is kept in the store as soon as it is scored, so a job that runs again scores only
# what is new. A shard leaves its share there, and has only a marker as its output.


rule extract:
    input:
        model="results/{study}/models/{model}.json",
        sets=once_if_alike(
            by_stage(
                items="results/{study}/items/{dataset}",
                generations="results/{study}/generations/{model}/{dataset}",
                graded="results/{study}/graded/{model}/{dataset}",
            )
        ),
        prompts=as_inputs(once_if_alike(prompt_files)),
        shards=expand(
            "results/{study}/shards/{model}/{dataset}/extract-{shard}.done",
            shard=shards,
            allow_missing=True,
        ),
    output:
        scores=directory("results/{study}/scores/{model}/{dataset}"),
    log:
        "results/{study}/logs/extract/{model}/{dataset}.log",
    conda:
        MODEL_ENV
    threads: model_threads()
    resources:
        gpu=model_resource("gpus"),
        mem_mb=model_resource("mem_mb"),
        runtime=model_resource("runtime"),
        budget=model_resource("budget"),
    params:
        sets=of_each_set("name"),
        tasks=once_if_alike(of_each_set("task")),
        dtype=model_setting("dtype", "auto"),
        tap=model_setting("tap", "projection"),
        signals=signals_of,
        chat=chat_flag,
        private=private_flag,
        shard=own_shard,
        store=store,
        content=content_of(prompt_files, posing_prompts),
        code=fingerprint("steps.extract"),
    shell:
        "HF_HUB_OFFLINE=1 qkscore extract --model {input.model:q} --items {input.sets:q} "
        "--sets {params.sets:q} --task {params.tasks} --prompt {input.prompts:q} "
        "--signals {params.signals} {params.chat} {params.private} "
        "--dtype {params.dtype} --tap {params.tap} --gpus {resources.gpu} "
        "--budget {resources.budget} --shard {params.shard} --store {params.store:q} "
        "--out {output.scores:q} 2>&1 | tee {log:q}"


use rule extract as extract_shard with:
    output:
        scores=touch("results/{study}/shards/{model}/{dataset}/extract-{shard}.done"),
    log:
        "results/{study}/logs/extract/{model}/{dataset}.{shard}.log",


rule ablate:
    input:
        model="results/{study}/models/{model}.json",
        sets=expand(
            "results/{study}/items/{dataset}", dataset=of_each_set("dataset"), allow_missing=True
        ),
        heads=expand(
            "results/{study}/calibrations/{model}/{dataset}/heads.csv",
            dataset=of_each_set("dataset"),
            allow_missing=True,
        ),
        prompts=as_inputs(prompt_files),
    output:
        ablations=directory("results/{study}/ablations/{model}"),
    log:
        "results/{study}/logs/ablate/{model}.log",
    conda:
        MODEL_ENV
    threads: model_threads()
    resources:
        gpu=model_resource("gpus"),
        mem_mb=model_resource("mem_mb"),
        runtime=model_resource("runtime"),
        budget=model_resource("budget"),
    params:
        datasets=of_each_set("dataset"),
        sets=of_each_set("name"),
        chats=chat_of_each_set,
        sizes=ablation_setting("sizes", [10, 20]),
        draws=ablation_setting("draws", 7),
        evaluation=ablation_setting("evaluation"),
        seed=STUDY.seed,
        dtype=model_setting("dtype", "auto"),
        store=store,
        content=content_of(prompt_files),
        code=fingerprint("steps.ablate"),
    shell:
        "HF_HUB_OFFLINE=1 qkscore ablate --model {input.model:q} --datasets {params.datasets} "
        "--sets {params.sets:q} --items {input.sets:q} --heads {input.heads:q} "
        "--prompts {input.prompts:q} --chats {params.chats} --sizes {params.sizes} --draws {params.draws} "
        "--evaluation {params.evaluation} --seed {params.seed} --dtype {params.dtype} "
        "--gpus {resources.gpu} --budget {resources.budget} --store {params.store:q} "
        "--out {output.ablations:q} 2>&1 | tee {log:q}"
