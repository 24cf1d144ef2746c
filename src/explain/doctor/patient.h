/* A pod that lacks a node, with what the engine says of it on each. */
#pragma once

#include "explain/doctor/devices.h"
#include "explain/doctor/report.h"
#include "explain/doctor/shares.h"
#include "explain/gang.h"
#include "explain/survey.h"

struct doctor;

enum obstacle {
    OBSTACLE_TAINT = 1 << 0,
    OBSTACLE_SELECTOR = 1 << 1,
    OBSTACLE_VOLUME = 1 << 2,
    OBSTACLE_CPU_MEMORY = 1 << 3,
    OBSTACLE_GPUS_BUSY = 1 << 4,  /* it has enough, and others hold them */
    OBSTACLE_GPUS_SMALL = 1 << 5, /* it has too few, or too small */
    OBSTACLE_GPUS_NONE = 1 << 6,  /* under that name, or as shares */
    OBSTACLE_GPUS_SICK = 1 << 7,
    OBSTACLE_CORDON = 1 << 8,
    OBSTACLE_OTHER = 1 << 9,
    OBSTACLE_QUOTA = 1 << 10,
    OBSTACLE_SUPPLY =
        OBSTACLE_GPUS_BUSY | OBSTACLE_GPUS_SMALL | OBSTACLE_GPUS_NONE | OBSTACLE_GPUS_SICK,
};

/* What the pods that ask alike have in common. */
struct examination {
    const char *key;
    struct survey survey;      /* for a gang, of the first member that is left out */
    const unsigned *obstacles; /* a set for each of the survey's nodes; 0 where the pod fits */
    bool fits;
    struct gang gang;   /* zeroed unless it is in one that is short */
    const char *device; /* the resource, or the class, of the accelerators that it asks; or NULL */
    int64_t device_count;
    struct device_need claimed;
    struct foreign_share share;
};

struct patient {
    const struct pod *pod;
    const struct record *record;
    struct owner owner;
    const struct examination *exam;
    const char *complaint; /* its scheduler's last word on it; NULL if there has been none */
    const char *excuse;    /* why it only needs time; a rule may set this */
};

/* The cluster's pending pods. Those that ask alike come in a row, and are examined once. */
struct ward {
    VEC(struct admission {
        const char *key;
        const struct pod *pod;
    }) admissions;
    size_t next;
    struct examination exam;
};

struct ward ward_admit(struct doctor *doctor);

/* The patient is valid until the next call. */
bool ward_next(struct doctor *doctor, struct ward *ward, struct patient *ret);
void ward_free(struct ward *ward);

/* The closest node that has all of `required` and nothing else but `allowed`; or NULL. */
const struct blocked_node *patient_closest(const struct patient *patient, unsigned required,
                                           unsigned allowed);

/* The running rule's finding for all that ask like this pod, with the pod and its owner to blame
 * and its scheduler's message as evidence. */
struct finding *patient_open(struct doctor *doctor, const struct patient *patient,
                             const char *summary);

/* Cites its scheduler's message, if there is one and the finding is new. */
void patient_cite_complaint(struct doctor *doctor, struct finding *finding,
                            const struct patient *patient);

/* Cites what stands between the pod and that node. */
void patient_cite_node(struct doctor *doctor, struct finding *finding,
                       const struct patient *patient, const struct blocked_node *node);

/* Advises the fixes that the engine has proved, on `host` or if that is NULL on any node. */
void patient_advise_fixes(struct doctor *doctor, struct finding *finding,
                          const struct patient *patient, const struct host *host);

const char *patient_describe_wait(struct doctor *doctor, const struct patient *patient);
