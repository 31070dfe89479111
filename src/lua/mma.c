#include "subjects.h"
const subject mma_subject = {0};
