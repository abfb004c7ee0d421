rule generate:
    input:
        inputs_of(PLAN.generate),
        shards_of("generate"),
    output:
        directory(PATHS.generations),
    log:
        PATHS.log("generate/{model}/{dataset}"),
    conda:
        MODEL_ENV
    threads: model_threads()
    resources:
        gpu=model_resource("gpus"),
        mem_mb=model_resource("mem_mb"),
        runtime=model_resource("runtime"),
    params:
        arguments=arguments_of(PLAN.generate),
    shell:
        "HF_HUB_OFFLINE=1 qkscore {params.arguments:q} --gpus {resources.gpu} 2>&1 | tee {log:q}"


use rule generate as generate_shard with:
    input:
        inputs_of(PLAN.generate),
    output:
        touch(f"{PATHS.shard}/generate-{{number}}-of-{{shards}}.done"),
    log:
        PATHS.log("generate/{model}/{dataset}.{number}-of-{shards}"),


use rule generate as wrong_options with:
    input:
        inputs_of(PLAN.wrong_options),
    output:
        PATHS.options,
    log:
        PATHS.log("wrong_options/{dataset}"),
    threads: model_threads("option_writer")
    resources:
        gpu=model_resource("gpus", "option_writer"),
        mem_mb=model_resource("mem_mb", "option_writer"),
        runtime=model_resource("runtime", "option_writer"),
    params:
        arguments=arguments_of(PLAN.wrong_options),


use rule generate as judge with:
    input:
        inputs_of(PLAN.grade),
    output:
        directory(PATHS.graded),
        PATHS.settled,
    log:
        PATHS.log("judge/{model}/{dataset}"),
    wildcard_constraints:
        dataset=datasets_where(judged=True),
    threads: model_threads("judge")
    resources:
        gpu=model_resource("gpus", "judge"),
        mem_mb=model_resource("mem_mb", "judge"),
        runtime=model_resource("runtime", "judge"),
    params:
        arguments=arguments_of(PLAN.grade),
