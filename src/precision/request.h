// Asking for a report in words, as the command line and the environment do.
#pragma once

#include "lanewise/precision.h"

namespace lanewise::precision {

/// Reads "precision" or "precision=FILE", and returns the page's file name, which may be empty.
std::string parse_request(std::string_view request);

/// The one report of this process. At exit its table goes to standard error, and its page to the
/// file that the first request named.
std::shared_ptr<PrecisionReport> report_at_exit(std::string_view request);

}  // namespace lanewise::precision
