localrules:
    pin_model,
    generator,


# Without `code`: a model's files are the same whichever version of ours fetched them.
rule pin_model:
    output:
        model="results/{study}/models/{model}.json",
    log:
        "results/{study}/logs/pin_model/{model}.log",
    conda:
        ANALYSIS_ENV
    params:
        id=model_setting("id"),
        revision=model_setting("revision"),
        weights=weights_stamp,
        revisions="results/{study}/revisions/{model}.json",  # kept from one run to the next
        store=store,
    shell:
        "qkscore pin_model --model {params.id:q} --revision {params.revision:q} "
        "--revisions {params.revisions:q} --store {params.store:q} --out {output.model:q} "
        "2>&1 | tee {log:q}"


# How a model writes: its checkpoint, dtype, and engine or server.
rule generator:
    input:
        model=branch(
            lambda wildcards: not model_of(wildcards).hosted,
            then="results/{study}/models/{model}.json",
        ),
    output:
        generator="results/{study}/generators/{model}.yaml",
    log:
        "results/{study}/logs/generator/{model}.log",
    params:
        settings=lambda wildcards: model_of(wildcards).generator,
    run:
        write_generator(params.settings, input.model, output.generator)
