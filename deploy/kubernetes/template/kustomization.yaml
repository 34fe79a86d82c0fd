# Any one of the five services. Each folder of ../services names a copy.
resources: [service.yaml]
