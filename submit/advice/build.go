package advice

import "sparkship/envpack/fault"

var buildFixes = map[fault.Kind]string{}
