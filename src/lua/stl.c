#include "subjects.h"
const subject stl_subject = {0};
