rule extract:
    input:
        inputs_of(PLAN.extract),
        shards_of("extract"),
    output:
        directory(PATHS.scores),
    log:
        PATHS.log("extract/{model}/{dataset}"),
    conda:
        MODEL_ENV
    threads: model_threads()
    resources:
        gpu=model_resource("gpus"),
        mem_mb=model_resource("mem_mb"),
        runtime=model_resource("runtime"),
        budget=model_resource("budget"),
    params:
        arguments=arguments_of(PLAN.extract),
    shell:
        "HF_HUB_OFFLINE=1 qkscore {params.arguments:q} "
        "--gpus {resources.gpu} --budget {resources.budget} 2>&1 | tee {log:q}"


use rule extract as extract_shard with:
    input:
        inputs_of(PLAN.extract),
    output:
        touch(f"{PATHS.shard}/extract-{{number}}-of-{{shards}}.done"),
    log:
        PATHS.log("extract/{model}/{dataset}.{number}-of-{shards}"),


use rule extract as ablate with:
    input:
        inputs_of(PLAN.ablate),
    output:
        directory(PATHS.ablations),
    log:
        PATHS.log("ablate/{model}"),
    params:
        arguments=arguments_of(PLAN.ablate),
