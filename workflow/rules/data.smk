localrules:
    pin_model,
    download,
    items,
    cues,
    grade,


rule pin_model:
    input:
        inputs_of(PLAN.pin),
    output:
        PATHS.pin,
    log:
        PATHS.log("pin_model/{model}"),
    conda:
        "../../envs/analysis.yaml"
    params:
        arguments=arguments_of(PLAN.pin),
    shell:
        "qkscore {params.arguments:q} 2>&1 | tee {log:q}"


use rule pin_model as download with:
    input:
        inputs_of(PLAN.download),
    output:
        directory(PATHS.download),
    log:
        PATHS.log("download/{dataset}"),
    params:
        arguments=arguments_of(PLAN.download),


use rule pin_model as items with:
    input:
        inputs_of(PLAN.items),
    output:
        directory(PATHS.items),
        PATHS.splits,
    log:
        PATHS.log("items/{dataset}"),
    params:
        arguments=arguments_of(PLAN.items),


use rule pin_model as cues with:
    input:
        inputs_of(PLAN.cues),
    output:
        PATHS.cues,
    log:
        PATHS.log("cues/{model}/{dataset}"),
    params:
        arguments=arguments_of(PLAN.cues),


use rule pin_model as grade with:
    input:
        inputs_of(PLAN.grade),
    output:
        directory(PATHS.graded),
        PATHS.settled,
    log:
        PATHS.log("grade/{model}/{dataset}"),
    wildcard_constraints:
        dataset=datasets_where(judged=False),
    params:
        arguments=arguments_of(PLAN.grade),
