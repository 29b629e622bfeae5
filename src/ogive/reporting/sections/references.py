"""The reference list: every work that the finished text cites, and no other."""

import re
from collections.abc import Iterable, Iterator

from ogive.display.document import Bullets, Figure, Heading, Paragraph, Part, Table, Text, plain
from ogive.reporting.sections.prose import say

# By in-text citation, in the order of a reference list. Hyphens between pages become dashes.
WORKS = {
    "Andrich, 1978": "Andrich, D. (1978). A rating formulation for ordered response categories. "
    "*Psychometrika*, *43*(4), 561-573. https://doi.org/10.1007/BF02293814",
    "Baker, 2001": "Baker, F. B. (2001). *The basics of item response theory* (2nd ed.). ERIC Clearinghouse "
    "on Assessment and Evaluation. https://files.eric.ed.gov/fulltext/ED458219.pdf",
    "Barton & Lord, 1981": "Barton, M. A., & Lord, F. M. (1981). *An upper asymptote for the three-parameter "
    "logistic item-response model* (Research Report No. RR-81-20). Educational Testing Service. "
    "https://doi.org/10.1002/j.2333-8504.1981.tb01255.x",
    "Benjamini & Hochberg, 1995": "Benjamini, Y., & Hochberg, Y. (1995). Controlling the false discovery "
    "rate: A practical and powerful approach to multiple testing. *Journal of the Royal Statistical "
    "Society: Series B*, *57*(1), 289-300. https://doi.org/10.1111/j.2517-6161.1995.tb02031.x",
    "Binder, 1983": "Binder, D. A. (1983). On the variances of asymptotically normal estimators from complex "
    "surveys. *International Statistical Review*, *51*(3), 279-292. https://doi.org/10.2307/1402588",
    "Birnbaum, 1968": "Birnbaum, A. (1968). Some latent trait models and their use in inferring an "
    "examinee's ability. In F. M. Lord & M. R. Novick, *Statistical theories of mental test scores* "
    "(pp. 397-479). Addison-Wesley.",
    "Bock, 1972": "Bock, R. D. (1972). Estimating item parameters and latent ability when responses are "
    "scored in two or more nominal categories. *Psychometrika*, *37*(1), 29-51. "
    "https://doi.org/10.1007/BF02291411",
    "Bock & Aitkin, 1981": "Bock, R. D., & Aitkin, M. (1981). Marginal maximum likelihood estimation of item "
    "parameters: Application of an EM algorithm. *Psychometrika*, *46*(4), 443-459. "
    "https://doi.org/10.1007/BF02293801",
    "Bock et al., 1988": "Bock, R. D., Gibbons, R., & Muraki, E. (1988). Full-information item factor "
    "analysis. *Applied Psychological Measurement*, *12*(3), 261-280. "
    "https://doi.org/10.1177/014662168801200305",
    "Bock & Mislevy, 1982": "Bock, R. D., & Mislevy, R. J. (1982). Adaptive EAP estimation of ability in a "
    "microcomputer environment. *Applied Psychological Measurement*, *6*(4), 431-444. "
    "https://doi.org/10.1177/014662168200600405",
    "Bradlow et al., 1999": "Bradlow, E. T., Wainer, H., & Wang, X. (1999). A Bayesian random effects model "
    "for testlets. *Psychometrika*, *64*(2), 153-168. https://doi.org/10.1007/BF02294533",
    "Browne, 2001": "Browne, M. W. (2001). An overview of analytic rotation in exploratory factor analysis. "
    "*Multivariate Behavioral Research*, *36*(1), 111-150. https://doi.org/10.1207/S15327906MBR3601_05",
    "Cai & Monroe, 2014": "Cai, L., & Monroe, S. (2014). *A new statistic for evaluating item response "
    "theory models for ordinal data* (CRESST Report 839). National Center for Research on Evaluation, "
    "Standards, and Student Testing.",
    "Candell & Drasgow, 1988": "Candell, G. L., & Drasgow, F. (1988). An iterative procedure for linking "
    "metrics and assessing item bias in item response theory. *Applied Psychological Measurement*, *12*(3), "
    "253-260. https://doi.org/10.1177/014662168801200304",
    "Christensen et al., 2017": "Christensen, K. B., Makransky, G., & Horton, M. (2017). Critical values for "
    "Yen's Q\N{SUBSCRIPT THREE}: Identification of local dependence in the Rasch model using residual "
    "correlations. *Applied Psychological Measurement*, *41*(3), 178-194. "
    "https://doi.org/10.1177/0146621616677520",
    "Cronbach, 1951": "Cronbach, L. J. (1951). Coefficient alpha and the internal structure of tests. "
    "*Psychometrika*, *16*(3), 297-334. https://doi.org/10.1007/BF02310555",
    "Drasgow & Lissak, 1983": "Drasgow, F., & Lissak, R. I. (1983). Modified parallel analysis: A procedure "
    "for examining the latent dimensionality of dichotomously scored item responses. *Journal of Applied "
    "Psychology*, *68*(3), 363-373. https://doi.org/10.1037/0021-9010.68.3.363",
    "Edwards et al., 2018": "Edwards, M. C., Houts, C. R., & Cai, L. (2018). A diagnostic procedure to "
    "detect departures from local independence in item response theory models. *Psychological Methods*, "
    "*23*(1), 138-149. https://doi.org/10.1037/met0000121",
    "Gibbons & Hedeker, 1992": "Gibbons, R. D., & Hedeker, D. R. (1992). Full-information item bi-factor "
    "analysis. *Psychometrika*, *57*(3), 423-436. https://doi.org/10.1007/BF02295430",
    "Gu & Xu, 2019": "Gu, Y., & Xu, G. (2019). The sufficient and necessary condition for the "
    "identifiability and estimability of the DINA model. *Psychometrika*, *84*(2), 468-483. "
    "https://doi.org/10.1007/s11336-018-9619-8",
    "Holland & Thayer, 1988": "Holland, P. W., & Thayer, D. T. (1988). Differential item performance and the "
    "Mantel-Haenszel procedure. In H. Wainer & H. I. Braun (Eds.), *Test validity* (pp. 129-145). Lawrence "
    "Erlbaum Associates.",
    "Junker & Sijtsma, 2001": "Junker, B. W., & Sijtsma, K. (2001). Cognitive assessment models with few "
    "assumptions, and connections with nonparametric item response theory. *Applied Psychological "
    "Measurement*, *25*(3), 258-272. https://doi.org/10.1177/01466210122032064",
    "Kamata, 2001": "Kamata, A. (2001). Item analysis by the hierarchical generalized linear model. *Journal "
    "of Educational Measurement*, *38*(1), 79-93. https://doi.org/10.1111/j.1745-3984.2001.tb01117.x",
    "Kang & Chen, 2008": "Kang, T., & Chen, T. T. (2008). Performance of the generalized "
    "S-X\N{SUPERSCRIPT TWO} item fit index for polytomous IRT models. *Journal of Educational Measurement*, "
    "*45*(4), 391-406. https://doi.org/10.1111/j.1745-3984.2008.00071.x",
    "Kim, 2006": "Kim, S. (2006). A comparative study of IRT fixed parameter calibration methods. "
    "*Journal of Educational Measurement*, *43*(4), 355-381. "
    "https://doi.org/10.1111/j.1745-3984.2006.00021.x",
    "Kish, 1965": "Kish, L. (1965). *Survey sampling*. Wiley.",
    "Lord, 1980": "Lord, F. M. (1980). *Applications of item response theory to practical testing "
    "problems*. Lawrence Erlbaum Associates.",
    "Lord & Wingersky, 1984": "Lord, F. M., & Wingersky, M. S. (1984). Comparison of IRT true-score and "
    "equipercentile observed-score \N{LEFT DOUBLE QUOTATION MARK}equatings.\N{RIGHT DOUBLE QUOTATION MARK} "
    "*Applied Psychological Measurement*, *8*(4), 453-461. https://doi.org/10.1177/014662168400800409",
    "Masters, 1982": "Masters, G. N. (1982). A Rasch model for partial credit scoring. *Psychometrika*, "
    "*47*(2), 149-174. https://doi.org/10.1007/BF02296272",
    "Maydeu-Olivares & Joe, 2006": "Maydeu-Olivares, A., & Joe, H. (2006). Limited information "
    "goodness-of-fit testing in multidimensional contingency tables. *Psychometrika*, *71*(4), 713-732. "
    "https://doi.org/10.1007/s11336-005-1295-9",
    "Maydeu-Olivares & Joe, 2014": "Maydeu-Olivares, A., & Joe, H. (2014). Assessing approximate fit in "
    "categorical data analysis. *Multivariate Behavioral Research*, *49*(4), 305-328. "
    "https://doi.org/10.1080/00273171.2014.911075",
    "McDonald, 1999": "McDonald, R. P. (1999). *Test theory: A unified treatment*. Lawrence Erlbaum "
    "Associates.",
    "Meade, 2010": "Meade, A. W. (2010). A taxonomy of effect size measures for the differential functioning "
    "of items and scales. *Journal of Applied Psychology*, *95*(4), 728-743. "
    "https://doi.org/10.1037/a0018966",
    "Meredith, 1993": "Meredith, W. (1993). Measurement invariance, factor analysis and factorial "
    "invariance. *Psychometrika*, *58*(4), 525-543. https://doi.org/10.1007/BF02294825",
    "Mislevy, 1985": "Mislevy, R. J. (1985). Estimation of latent group effects. *Journal of the American "
    "Statistical Association*, *80*(392), 993-997. https://doi.org/10.1080/01621459.1985.10478215",
    "Mislevy, 1986": "Mislevy, R. J. (1986). Bayes modal estimation in item response models. "
    "*Psychometrika*, *51*(2), 177-195. https://doi.org/10.1007/BF02293979",
    "Muraki, 1992": "Muraki, E. (1992). A generalized partial credit model: Application of an EM algorithm. "
    "*Applied Psychological Measurement*, *16*(2), 159-176. https://doi.org/10.1177/014662169201600206",
    "Orlando & Thissen, 2000": "Orlando, M., & Thissen, D. (2000). Likelihood-based item-fit indices for "
    "dichotomous item response theory models. *Applied Psychological Measurement*, *24*(1), 50-64. "
    "https://doi.org/10.1177/01466216000241003",
    "Rao & Scott, 1981": "Rao, J. N. K., & Scott, A. J. (1981). The analysis of categorical data from "
    "complex sample surveys: Chi-squared tests for goodness of fit and independence in two-way tables. "
    "*Journal of the American Statistical Association*, *76*(374), 221-230. "
    "https://doi.org/10.1080/01621459.1981.10477633",
    "Rasch, 1960": "Rasch, G. (1960). *Probabilistic models for some intelligence and attainment tests*. "
    "Danish Institute for Educational Research.",
    "Reckase, 2009": "Reckase, M. D. (2009). *Multidimensional item response theory*. Springer. "
    "https://doi.org/10.1007/978-0-387-89976-3",
    "Rodriguez et al., 2016": "Rodriguez, A., Reise, S. P., & Haviland, M. G. (2016). Evaluating bifactor "
    "models: Calculating and interpreting statistical indices. *Psychological Methods*, *21*(2), 137-150. "
    "https://doi.org/10.1037/met0000045",
    "Samejima, 1969": "Samejima, F. (1969). Estimation of latent ability using a response pattern of graded "
    "scores. *Psychometrika*, *34*(S1), 1-97. https://doi.org/10.1007/BF03372160",
    "Samejima, 2000": "Samejima, F. (2000). Logistic positive exponent family of models: Virtue of "
    "asymmetric item characteristic curves. *Psychometrika*, *65*(3), 319-335. "
    "https://doi.org/10.1007/BF02296149",
    "Schwarz, 1978": "Schwarz, G. (1978). Estimating the dimension of a model. *The Annals of Statistics*, "
    "*6*(2), 461-464. https://doi.org/10.1214/aos/1176344136",
    "Thissen, 1982": "Thissen, D. (1982). Marginal maximum likelihood estimation for the one-parameter "
    "logistic model. *Psychometrika*, *47*(2), 175-186.",
    "Thissen et al., 1993": "Thissen, D., Steinberg, L., & Wainer, H. (1993). Detection of differential item "
    "functioning using the parameters of item response models. In P. W. Holland & H. Wainer (Eds.), "
    "*Differential item functioning* (pp. 67-113). Lawrence Erlbaum Associates.",
    "Thissen et al., 1995": "Thissen, D., Pommerich, M., Billeaud, K., & Williams, V. S. L. (1995). Item "
    "response theory for scores on tests including polytomous items with ordered responses. *Applied "
    "Psychological Measurement*, *19*(1), 39-49. https://doi.org/10.1177/014662169501900105",
    "Wainer & Kiely, 1987": "Wainer, H., & Kiely, G. L. (1987). Item clusters and computerized adaptive "
    "testing: A case for testlets. *Journal of Educational Measurement*, *24*(3), 185-201. "
    "https://doi.org/10.1111/j.1745-3984.1987.tb00274.x",
    "Woods & Lin, 2009": "Woods, C. M., & Lin, N. (2009). Item response theory with estimation of the latent "
    "density using Davidian curves. *Applied Psychological Measurement*, *33*(2), 102-117. "
    "https://doi.org/10.1177/0146621608319512",
    "Woods & Thissen, 2006": "Woods, C. M., & Thissen, D. (2006). Item response theory with estimation of "
    "the latent population distribution using spline-based densities. *Psychometrika*, *71*(2), 281-301. "
    "https://doi.org/10.1007/s11336-004-1175-8",
    "Yen, 1984": "Yen, W. M. (1984). Effects of local item dependence on the fit and equating performance of "
    "the three-parameter logistic model. *Applied Psychological Measurement*, *8*(2), 125-145. "
    "https://doi.org/10.1177/014662168400800201",
}


def section(parts: Iterable[Part]) -> Iterator[Part]:
    text = plain([piece for part in parts for piece in _prose(part)])
    yield Heading("References", anchor="references")
    for citation, entry in WORKS.items():
        if re.search(rf"(?<!& )\b{re.escape(citation)}", text):
            yield Paragraph(say(re.sub(r"(?<= )(\d+)-(\d+)", "\\1\N{EN DASH}\\2", entry)), "reference")


def _prose(part: Part) -> list[Text]:
    if isinstance(part, Table | Figure):
        return [part.note or ""]
    return list(part.texts) if isinstance(part, Bullets) else [part.text]
