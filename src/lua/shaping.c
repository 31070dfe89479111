#include "subjects.h"
const subject shaping_subject = {0};
