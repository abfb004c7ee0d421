rule heads:
    input:
        inputs_of(PLAN.heads),
    output:
        PATHS.heads,
        PATHS.provenance,
    log:
        PATHS.log("heads/{model}/{dataset}"),
    conda:
        "../../envs/analysis.yaml"
    resources:
        mem_mb=analysis_memory,
        runtime=lambda wildcards, attempt: 60 * attempt,
    params:
        arguments=arguments_of(PLAN.heads),
    shell:
        "qkscore {params.arguments:q} 2>&1 | tee {log:q}"


use rule heads as evaluate with:
    input:
        inputs_of(PLAN.evaluate),
    output:
        PATHS.results,
    log:
        PATHS.log("evaluate/{model}/{dataset}"),
    params:
        arguments=arguments_of(PLAN.evaluate),


use rule heads as compare with:
    input:
        inputs_of(PLAN.compare),
    output:
        PATHS.methods,
        PATHS.audit,
    log:
        PATHS.log("compare/{model}/{dataset}"),
    params:
        arguments=arguments_of(PLAN.compare),
