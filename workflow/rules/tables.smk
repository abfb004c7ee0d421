# One rule for each table or figure, so that `snakemake NAME` makes it.
for product in PRODUCTS:
    job, files = product.job(STUDY), product.outputs(STUDY)

    rule:
        name:
            product.name
        input:
            job.inputs,
        output:
            [path for ending, path in files.items() if ending != "html"],
            report(
                files["html"],
                caption="../report/result.rst",
                category=product.about["paper"],
                labels={"result": product.name, "in the paper": product.about["shows"]},
            ),
        log:
            PATHS.log(f"tables/{product.name}"),
        localrule: True
        conda:
            "../../envs/analysis.yaml"
        params:
            arguments=verbatim(job.arguments),
            title=product.about["title"],
        shell:
            "qkscore {params.arguments:q} 2>&1 | tee {log:q}"
